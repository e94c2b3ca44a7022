/* Runs a session on one worker, reading and writing the caller's arrays in place. */
#ifndef YOKE_SRC_INFER_ONNX_RUNNER_H
#define YOKE_SRC_INFER_ONNX_RUNNER_H

#include "memory.h"
#include "session.h"

struct onnx_runner {
    const struct onnx_session *session;
    const yoke_place *gpu; /* NULL: a core */
    OrtMemoryInfo *gpu_memory;
    OrtRunOptions *options;
    struct onnx_pool pool;
    /* A simulation passes the same arrays again and again, so the latest are kept wrapped. */
    yoke_array wrapped[ONNX_MAX_PORTS];
    OrtValue *values[ONNX_MAX_PORTS];
    struct {
        char *data;
        int64_t bytes;
    } padded[ONNX_MAX_PORTS];
};

/* How many samples one run of the graph takes. */
struct onnx_batches {
    int64_t least, most;
};

/* Close it whether or not this succeeds. It keeps both pointers. */
yoke_status onnx_runner_open(const struct onnx_session *session, const yoke_place *gpu,
                             struct onnx_runner *runner);
void onnx_runner_close(struct onnx_runner *runner);

/* Runs the batch in as many pieces as it takes. */
yoke_status onnx_runner_run(struct onnx_runner *runner, struct onnx_batches batches, const yoke_batch *batch);
/* Runs all of `inputs` at once, only to see the outputs' shapes and how much memory it takes. */
yoke_status onnx_runner_measure(struct onnx_runner *runner, const yoke_array *inputs,
                                yoke_shape *output_shapes, int64_t *peak_bytes);

#endif
