/* What the tests of `yoke solve` and `yoke spmv` share: public data, generated matrices and a plain product.
 */
#ifndef YOKE_TESTS_SYSTEMS_H
#define YOKE_TESTS_SYSTEMS_H

#include "tests/commands/commands.h"

#include <yoke/matrix_market.h>

#define GENERAL_BANNER "%%MatrixMarket matrix coordinate real general\n"

/* Links the public data into the scratch folder as data/, or skips the test. */
void need_data(void);
void need_opencl(void);

/* The 7-point operator on a cube. `wind` makes it nonsymmetric; with `closed` walls its rows sum to zero. */
void write_grid(const char *path, int side, double wind, bool closed);
/* 1, 2, ..., count */
void write_ramp(const char *path, int64_t count);

double vector_norm(const char *path);
/* |b - A x| / |b| from the three files, in extended precision. Without `b_path`, b is A times ones. */
double relative_residual(const char *matrix_path, const char *x_path, const char *b_path);

/* Runs `yoke ARGUMENTS --json` on this many ranks, and checks its status. Valid until the next call. */
struct outcome {
    int status;
    json_t *report;
    const char *err;
};
enum { ANY_STATUS = -1 };
struct outcome run_yoke(int ranks, int status, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* The command fails with status 2, and says so once. */
void assert_refused(int ranks, const char *arguments, const char *cause);
/* Exactly the kinds in `devices` did work. */
void assert_ran_on(const json_t *report, const char *devices);

#endif
