/* Test matrices, whole on every rank, with a plain product as the independent answer. */
#ifndef YOKE_TESTS_SPARSE_PROBLEMS_H
#define YOKE_TESTS_SPARSE_PROBLEMS_H

#include "tests/support/ranks.h"

#include <yoke/yoke.h>

struct problem {
    int64_t rows, columns;
    int64_t *starts, *indices;
    double *values;
};

struct grid {
    int edge;
    bool neumann;      /* else Dirichlet walls */
    bool shuffled;     /* numbered at random, as a mesher leaves it */
    double convection; /* upwind along x, which makes it nonsymmetric */
    double contrast;   /* of the conductivity between the cubes of a 4 x 4 x 4 chequerboard; 0: none */
    double shift;      /* added to the diagonal */
};

/* Finite volumes on a cube. Entries are unsorted, and the diagonal comes in a piece for each face. */
struct problem grid_problem(struct grid grid);
/* Rows of 0 to 8 entries, and every 97th of up to `longest`. Columns within a row are distinct. */
struct problem random_problem(int64_t rows, int64_t columns, int longest);
/* Row i has i entries, in no order, and many of them repeated. */
struct problem repeating_problem(int64_t rows);
/* A definite chain, whose first `wide` rows are also coupled to those up to `reach` away among them. */
struct problem lopsided_problem(int64_t rows, int64_t wide, int64_t reach);
/* Three random entries a row: on the diagonal, and `reach` to either side of it. */
struct problem banded_problem(int64_t rows, int64_t reach);
/* The Laplacian, plus 0.01, of a graph with five random edges a node, which favour the first few nodes. */
struct problem hub_problem(int64_t rows);
/* Three unknowns a node: each entry of `scalar` times a fixed 3 x 3 definite matrix. Frees `scalar`. */
struct problem coupled_problem(struct problem scalar);
struct problem dense_problem(int rows, const double *values);
void problem_free(struct problem *problem);

/* This rank's rows, shared unevenly: with three ranks or more, the second has none. Valid until the next
 * call. */
struct share {
    int64_t first;
    yoke_csr csr;
};
struct share own_rows(const yoke_runtime *runtime, const struct problem *problem);

/* The caller frees these. */
double *random_values(int64_t count, int seed);
double *plain_product(const struct problem *problem, const double *x);

extern yoke_runtime *runtime;
/* Joins the other ranks, if there are any. Skips the test if a device is absent. */
void start_runtime(const char *devices, const char *scheduler, int cores);
int stop_runtime(void **state);

struct setting {
    const char *devices;
    double alpha; /* fixed, if both kinds are named */
};
/* Starts the runtime of the test's setting, and returns the options that go with it. */
yoke_matrix_options start_setting(void **state);

#define ON(test, devices, alpha) \
    ((struct CMUnitTest){#test ": " devices, test, NULL, stop_runtime, &(struct setting){devices, alpha}})
#define ON_EACH_DEVICE(test)                                                                     \
    ON(test, "cpu", 1), ON(test, "opencl", 0), ON(test, "cpu,opencl", 0.5), ON(test, "cuda", 0), \
        ON(test, "cpu,cuda", 0.5)

#endif
