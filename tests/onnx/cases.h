/* Models exported from PyTorch, with the outputs that ONNX Runtime's Python package gives (make_fixtures.py).
 */
#ifndef YOKE_TESTS_ONNX_CASES_H
#define YOKE_TESTS_ONNX_CASES_H

#include "tests/support/support.h"

#include <yoke/yoke.h>

#define FIXTURE_SAMPLES 37
#define TOLERANCE 1e-5 /* of the largest value */

/* The arrays of one call: inputs, then outputs, then what those should become. */
struct call {
    int input_count, output_count;
    yoke_array inputs[2], outputs[2], expected[2];
};

void need_onnx(void);
/* Valid until the next call. */
const char *fixture(const char *format, ...) __attribute__((format(printf, 1, 2)));
yoke_model *load_fixture(yoke_runtime *runtime, const char *name, const yoke_model_options *options);

/* Takes the samples of DATA.PORT.npy from `first` on, and round again. `other_types` swaps float and double,
 * and the two integer types. */
struct call make_call(const yoke_model *model, const char *data, int64_t first, int64_t samples,
                      bool other_types);
void free_call(struct call *call);
/* The largest difference, as a part of the largest expected value. */
double relative_error(const yoke_array *actual, const yoke_array *expected);
/* Makes such a call, runs it and checks its outputs. */
void check_call(yoke_model *model, const char *data, int64_t first, int64_t samples, bool other_types);
/* A line of /proc/self/status or /proc/self/smaps_rollup. */
double process_figure(const char *file, const char *key);

#endif
