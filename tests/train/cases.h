/* Stacks with known parameters and data, and PyTorch's answers for them (make_fixtures.py). */
#ifndef YOKE_TESTS_TRAIN_CASES_H
#define YOKE_TESTS_TRAIN_CASES_H

#include <yoke/yoke.h>

#include "tests/support/support.h"

/* Single precision against double, in the relative L2 norm. */
#define TOLERANCE 2e-5
#define TRAJECTORY_STEPS 6

struct problem {
    const char *fixture; /* NULL if PyTorch's answers are not stored */
    const yoke_layer *layers;
    int depth;
    int64_t samples, height, width;
};

/* `small_heinex` is large enough for each sample to be a piece of its own. */
extern const struct problem heinex, small_heinex, odd;

/* A problem, set up on a runtime. */
struct session {
    const struct problem *problem;
    yoke_network *network;
    yoke_dataset *dataset;
    yoke_trainer *trainer;
    int64_t parameters, input_floats, output_floats; /* the last two of a sample */
    float *inputs, *targets, *first_parameters;
    int batch_copies; /* the schedule repeats each batch so often, which leaves its mean as it is */
};

/* Skips the test if there is no such device. The runtime lasts until another is asked for. */
yoke_runtime *runtime_with(const char *devices, const char *scheduler, int cores);
/* A group's teardown. */
int stop_runtime(void **state);

struct session open_session(yoke_runtime *runtime, const struct problem *problem,
                            const yoke_network_options *network_options, const yoke_trainer_options *options);
void close_session(struct session *session);

/* These two arrays last until the next call of the same function. */
const float *parameters_of(const struct session *session);
const float *gradients_of(const struct session *session);
/* The caller frees it. */
float *copy_of(const float *values, int64_t count);

/* A step on samples 0 .. count - 1; returns the loss. */
double step_on_first(const struct session *session, int64_t count, double rate);
/* Takes steps `first` to `end` - 1 of the fixtures' schedule, and stores losses[step]. */
void follow_schedule(const struct session *session, int first, int end, double first_rate, float *losses);

/* Valid until the next call. */
const char *data_path(const char *name);
void assert_close(const char *what, const float *values, const float *expected, int64_t count,
                  double tolerance);
/* Compares `count` values with a fixture's tensor, from its element `first`. */
void assert_as_pytorch(const struct problem *problem, const char *tensor, const float *values, int64_t first,
                       int64_t count);
/* Each layer's weights and biases are compared on their own. */
void assert_gradients_as_pytorch(const struct session *session);
/* The change in the parameters since the session began. */
void assert_trajectory_end(const struct session *session, const char *optimiser);

#endif
