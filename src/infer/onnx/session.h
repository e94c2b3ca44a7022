/* A graph that ONNX Runtime has loaded, and its ports. Threads may run it at once. */
#ifndef YOKE_SRC_INFER_ONNX_SESSION_H
#define YOKE_SRC_INFER_ONNX_SESSION_H

#include "library.h"

#include <yoke/custom.h>

/* Lists by port have the inputs first, and then the outputs. */
#define ONNX_MAX_PORTS (2 * YOKE_MAX_PORTS)
#define ONNX_PREPARED_WEIGHTS "weights"

struct onnx_source {
    const char *path;
    int64_t freed_batch;       /* not 0: the graph is edited to take other numbers of samples than this */
    bool prepared;             /* the file is one that `prepared_path` named */
    const char *prepared_path; /* saves the graph for this CPU, with the packed weights beside it */
    const yoke_place *gpu;     /* NULL: the CPU */
    bool tf32;
};

struct onnx_session {
    OrtSession *handle;
    int input_count, port_count;
    yoke_port ports[ONNX_MAX_PORTS];
    char *names[ONNX_MAX_PORTS];
    int64_t fixed_batch; /* the size of the first axis; 0 if it is free */
};

/* Close it whether or not this succeeds. The message does not name the file. */
yoke_status onnx_session_open(const struct onnx_source *source, struct onnx_session *session);
void onnx_session_close(struct onnx_session *session);

ONNXTensorElementDataType onnx_element_type(yoke_type type);
/* The sizes of a tensor, with -1 for a free one. */
yoke_status onnx_read_shape(const OrtTensorTypeAndShapeInfo *tensor, yoke_shape *shape);
bool onnx_same_shape(const yoke_shape *a, const yoke_shape *b);

#endif
