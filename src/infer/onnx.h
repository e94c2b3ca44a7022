/* A model in an ONNX file, as a definition whose functions call ONNX Runtime. */
#ifndef YOKE_SRC_INFER_ONNX_H
#define YOKE_SRC_INFER_ONNX_H

#include <yoke/custom.h>

/* Involves no other rank. `accelerated` says whether this rank will use the runtime's accelerators. On
 * success, the definition's `destroy` frees all that it points to, and `report` has its `cpu_kernels` and
 * `precision`. */
yoke_status onnx_define(const yoke_runtime *runtime, const char *path, const yoke_model_options *options,
                        bool accelerated, yoke_model_definition *definition, yoke_model_report *report);

#endif
