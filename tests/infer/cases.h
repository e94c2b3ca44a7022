/* Seeded models and inputs, with the forecasts that PyTorch gives for them in float64 (make_fixtures.py). */
#ifndef YOKE_TESTS_INFER_CASES_H
#define YOKE_TESTS_INFER_CASES_H

#include "tests/support/support.h"

#include <yoke/yoke.h>

/* Users are promised 1e-4; single precision leaves room to notice a loss long before that. */
#define TOLERANCE 1e-5

/* May change a tensor's values, its name, or its shape to one no larger. A NULL name drops it. */
typedef void tensor_edit(yoke_tensor_entry *entry, float *values);

struct test_case {
    const char *name, *model_path;
    const yoke_model_sizes *sizes;
    int64_t frames;
    tensor_edit *edit; /* of the seeded weights */
    yoke_array input, expected;
    int64_t samples, steps;
};

/* Writes the model on first use. */
const struct test_case *find_case(const char *name);

yoke_runtime *start_runtime(const char *devices, const char *scheduler, int cores);
yoke_model *load_model(yoke_runtime *runtime, const char *path, const yoke_model_options *options);

/* For a case to keep its own in, so that the teardown `stop` destroys them even if it fails. */
extern yoke_runtime *runtime;
extern yoke_model *model;
int stop(void **state);

/* In the relative L2 norm. */
double sample_error(const struct test_case *test, const float *output, int64_t sample);
void check_output(const struct test_case *test, const float *output, int64_t samples);
/* Forecasts the first `samples`, and checks each of them, the report, and that nothing else was written. */
const yoke_model_report *check_forecast(yoke_model *model, const struct test_case *test, int64_t samples);

/* The model is that of the "sparse" case. */
void check_nans_stay_in_their_samples(yoke_model *model);

/* Of the "wide" model, over 12 orders of magnitude, without changing its answers. */
tensor_edit unbalance_hidden_units;
/* Copies a checkpoint, with these metadata, passing each tensor through `edit`. */
void copy_model(const char *from, const char *to, const char *const *metadata, tensor_edit *edit);

#endif
