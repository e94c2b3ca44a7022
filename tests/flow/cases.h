/* What the flow's tests share: irregular meshes, and flows that run inside the test's own process. */
#ifndef YOKE_TESTS_FLOW_CASES_H
#define YOKE_TESTS_FLOW_CASES_H

#include "apps/flow/report.h"
#include "tests/support/support.h"

#define WALL(name, keys) "[boundary " name "]\ntype = wall\n" keys "\n"
#define CAVITY WALL("left", "") WALL("right", "") WALL("bottom", "") WALL("top", "velocity = 1 0")
#define JOIN(name, partner) "[boundary " name "]\ntype = periodic\npartner = " partner "\n"
#define ALL_PERIODIC JOIN("left", "right") JOIN("bottom", "top") JOIN("back", "front")

/* Writes the box in triangles or tetrahedra, with its inner points moved at random by up to a fifth of a cell
 * along each axis, and the whole turned about z. The triangles' diagonals are random too. */
void write_irregular_mesh(const char *path, yoke_box box, double radians);

extern struct simulation {
    struct flow_case settings;
    yoke_mesh *mesh;
    struct flow flow;
    struct report report;
} simulation;

/* For cmocka's groups. */
int start_runtime(void **state);
int stop_runtime(void **state);

/* Replaces the simulation by this case, at its start. */
void start_case(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Also samples the flow there. */
void run_until(double time);
/* Of cells or faces. Valid for the next three calls. */
double *values_of(yoke_vector *vector);

/* The rows of a table in data/, without their first `skipped` words. Returns how many. */
int read_table(const char *name, int skipped, int columns, double *values);

#endif
