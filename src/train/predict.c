/* Prediction: the samples are cut into pieces, and the policy places them. */
#include "cut.h"

#include <inttypes.h>

static yoke_status check_arrays(const struct sized_stack *sized, const float *inputs, int64_t samples,
                                const float *outputs)
{
    if (samples < 0 || samples > INT32_MAX)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the number of samples is %" PRId64 ", but must be from 0 to %d",
                         samples, INT32_MAX);
    if (samples == 0)
        return YOKE_OK;
    if (!inputs || !outputs)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the array of %s is NULL", inputs ? "outputs" : "inputs");
    if ((uintptr_t)inputs < (uintptr_t)(outputs + samples * sized->output_floats) &&
        (uintptr_t)outputs < (uintptr_t)(inputs + samples * sized->input_floats))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the arrays of inputs and outputs overlap");
    return YOKE_OK;
}

static yoke_status predict(yoke_network *network, const float *inputs, int64_t samples, int64_t height,
                           int64_t width, float *outputs)
{
    struct sizing *sizing;
    YOKE_TRY(sizing_find(network, height, width, (struct range){0, network->depth}, &sizing));
    YOKE_TRY(check_arrays(&sizing->sized, inputs, samples, outputs));
    YOKE_TRY(network_fetch_parameters(network));
    struct cut cut;
    cut_begin(&cut, network, sizing);
    YOKE_TRY(
        cut_plan(&cut, sizing, FORWARD_WORK, (struct range){0, samples}, forward_blocks(sizing, samples)));
    for (int64_t i = 0; i < cut.count; i++) {
        struct piece *piece = &cut.pieces[i];
        piece->inputs = inputs + piece->samples.first * sizing->sized.input_floats;
        piece->outputs = outputs + piece->samples.first * sizing->sized.output_floats;
        cut_submit(&cut, cut_task(&cut, i, &predict_codelet));
    }
    return cut_finish(&cut);
}

yoke_status yoke_network_predict(yoke_network *network, const float *inputs, int64_t samples, int64_t height,
                                 int64_t width, float *outputs)
{
    YOKE_TRY(yoke_runtime_begin(network->runtime));
    const yoke_status status = predict(network, inputs, samples, height, width, outputs);
    yoke_runtime_end(network->runtime);
    return status;
}
