/* A model in an ONNX file, as a definition whose functions call ONNX Runtime. */
#ifndef YOKE_SRC_INFER_ONNX_H
#define YOKE_SRC_INFER_ONNX_H

#include <yoke/custom.h>

/* A blocking call of the runtime's comm, as the ranks of a node share the weights. On success, the
 * definition's `destroy` frees all that it points to, and `report` has its `cpu_kernels` and `precision`. */
yoke_status onnx_define(yoke_runtime *runtime, const char *path, const yoke_model_options *options,
                        yoke_model_definition *definition, yoke_model_report *report);

#endif
