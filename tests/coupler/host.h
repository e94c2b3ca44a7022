/* What the coupler's tests share: a host's field in any layout, models with known answers, and the cases. */
#ifndef YOKE_TESTS_COUPLER_HOST_H
#define YOKE_TESTS_COUPLER_HOST_H

#include "tests/support/ranks.h"

#include <yoke/yoke.h>

#include <math.h>
#include <string.h>

#define MOST_COMPONENTS 4

extern yoke_runtime *runtime;
/* Replaces it by one of that many cores on each rank. */
void restart_runtime(int cores);
/* For cmocka's groups. */
int start_runtime(void **state);
int stop_runtime(void **state);

/* The test works out its own strides, and tells the coupler only `layout`. */
struct field {
    yoke_field_layout layout;
    int64_t stride[3], component_stride, values;
    char *data; /* ghosts and padding are NaN, so reading one fails the step */
};

struct cell {
    int component;
    int64_t x, y, z;
};

#define FOR_CELLS(field, at)                                                                  \
    for (struct cell at = {0}; (at).component < (field)->layout.components; (at).component++) \
        for ((at).z = 0; (at).z < (field)->layout.size[2]; (at).z++)                          \
            for ((at).y = 0; (at).y < (field)->layout.size[1]; (at).y++)                      \
                for ((at).x = 0; (at).x < (field)->layout.size[0]; (at).x++)

/* `order` lists x, y, z and the components (3) from the fastest on, and each is followed by `padding` values.
 */
struct field field_arranged(yoke_field_layout layout, const int order[4], int padding);
/* Without padding, as the layout implies. */
struct field field_create(yoke_field_layout layout);
/* A ragged block of two components with ghosts, which differs by rank. Rank 1 of three or more has none. */
struct field field_of_rank(int64_t edge);
struct field field_copy(const struct field *field);
void field_free(struct field *field);
double field_get(const struct field *field, struct cell at);
void field_set(const struct field *field, struct cell at, double value);
/* Between -1 and 1, and different for each seed. */
void field_fill(const struct field *field, uint64_t seed);
/* Ghosts and padding too. */
void assert_same_bits(const struct field *a, const struct field *b);

uint64_t next_random(uint64_t *state);

enum behaviour {
    KEEP_LAST,  /* its last frame is the history's last, and the others are NaN */
    KEEP_FIRST, /* the same with the history's first */
    MIX         /* see mixed() */
};

struct toy {
    enum behaviour behaviour;
    yoke_type type;
    yoke_shape input, output; /* of a sample */
    int64_t frames;           /* in the input */
    /* A sample whose last value is MARK makes it fail, or gives `spoilt` as its last value. */
    bool fails;
    double spoilt;
};
#define MARK 1024.0

/* [frames, values] to [2, values]. */
struct toy flat_toy(enum behaviour behaviour, yoke_type type, int64_t frames, int64_t values);
/* `toy` must outlive it. */
yoke_model *model_of(struct toy *toy);
/* Value `i` of the last frame of the forecast from history[frames][values]. It depends on every frame, on the
 * place in the cube, and on the value at the other end of the frame. */
double mixed(const double *history, int64_t frames, int64_t values, int64_t i);

/* A coupler of field_of_rank(2) and a toy of three frames. It points into itself, so do not copy it. */
struct host {
    struct toy toy;
    struct field field;
    yoke_model *model;
    yoke_coupler *coupler;
};
void host_open(struct host *host, enum behaviour behaviour, yoke_coupler_options options);
void host_close(struct host *host);
/* Fills the field from `seed`, and takes a step that must succeed. */
yoke_advance host_step(struct host *host, uint64_t seed);
bool is_last_rank(void);

#define COUPLER_CASES(X)                         \
    X(cutting_and_putting_back_is_the_identity)  \
    X(forecasts_match_a_reference_in_any_layout) \
    X(several_cores_give_the_same_bits)          \
    X(the_transformer_gets_the_cubes)            \
    X(options_follow_from_the_model)             \
    X(steps_follow_the_schedule)                 \
    X(regular_steps_involve_no_other_rank)       \
    X(bad_set_ups_fail_on_all_ranks)             \
    X(failures_leave_every_field_untouched)      \
    X(a_restored_run_gives_the_same_bits)        \
    X(large_states_pass_through_one_file)        \
    X(a_stored_history_still_opens)              \
    X(another_layout_is_refused)                 \
    X(damaged_states_are_refused)

#define DECLARE_CASE(name) void name(void **state);
COUPLER_CASES(DECLARE_CASE)

#endif
