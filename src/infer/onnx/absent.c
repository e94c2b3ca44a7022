/* Stands in for ONNX models in a build without ONNX Runtime. */
#include "src/infer/onnx.h"

yoke_status onnx_define(yoke_runtime *runtime, const char *path, const yoke_model_options *options,
                        yoke_model_definition *definition, yoke_model_report *report)
{
    (void)runtime, (void)options, (void)definition, (void)report;
    return YOKE_FAIL(YOKE_ERROR_INPUT,
                     "%s: this build of Yoke has no ONNX Runtime; see docs/onnx.md to add it", path);
}
