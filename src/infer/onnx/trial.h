/* What running a graph on made-up samples shows, which its file does not say. */
#ifndef YOKE_SRC_INFER_ONNX_TRIAL_H
#define YOKE_SRC_INFER_ONNX_TRIAL_H

#include "runner.h"

/* For inputs of some shapes. */
struct onnx_layout {
    yoke_shape samples[ONNX_MAX_PORTS]; /* the shape of one sample, by port */
    int64_t least_batch;                /* that the graph takes */
    int64_t sample_bytes;               /* of inputs and activations, at their peak */
};

/* Fills in the rest from the inputs' shapes. Fails if an output's first axis does not count the samples. */
yoke_status onnx_trial_measure(const struct onnx_session *session, struct onnx_layout *layout);
/* Fails if a sample's result depends on the other samples of its batch, or on its place there. */
yoke_status onnx_trial_independence(const struct onnx_session *session, const struct onnx_layout *layout);
/* Fails unless `edited` gives the results of `original`, whose layout this is. */
yoke_status onnx_trial_agreement(const struct onnx_session *original, const struct onnx_layout *layout,
                                 const struct onnx_session *edited);

#endif
