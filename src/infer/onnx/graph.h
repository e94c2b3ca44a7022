/* A model's session for the CPU: checked, freed of a fixed batch size, and sharing its weights on the node.
 */
#ifndef YOKE_SRC_INFER_ONNX_GRAPH_H
#define YOKE_SRC_INFER_ONNX_GRAPH_H

#include "trial.h"

#include "src/comm/comm.h"

struct onnx_graph {
    struct onnx_session session;
    int64_t freed_batch; /* as in onnx_source */
    int64_t weight_bytes;
    bool has_layout; /* and so has passed the trials */
    struct onnx_layout layout;
};

/* A blocking call of `comm`. Close the session whether or not it succeeds. */
yoke_status onnx_graph_open(struct comm *comm, const char *path, struct onnx_graph *graph);
/* Makes the layout that of inputs whose samples have these shapes. */
yoke_status onnx_graph_lay_out(struct onnx_graph *graph, const yoke_shape *inputs);

#endif
