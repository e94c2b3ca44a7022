/* ONNX Runtime, which is loaded when the first model needs it and stays for the life of the process. */
#ifndef YOKE_SRC_INFER_ONNX_LIBRARY_H
#define YOKE_SRC_INFER_ONNX_LIBRARY_H

#include <yoke/status.h>

#include <onnxruntime_c_api.h>
#include <stdbool.h>

/* 1.21 is the first release that can save packed weights. Later ones serve its interface too. */
#define ONNX_API_VERSION 21

/* Set by onnx_library_load. */
extern const OrtApi *ort;
extern OrtEnv *onnx_environment;
extern const OrtMemoryInfo *onnx_host_memory;

yoke_status onnx_library_load(void);
/* Such as "onnxruntime 1.21.0". */
const char *onnx_library_name(void);
bool onnx_library_has_cuda(void);

/* Frees `failure`, and makes its text the message. */
yoke_status onnx_failure(OrtStatus *failure);

static inline yoke_status onnx_check(OrtStatus *failure)
{
    return failure ? onnx_failure(failure) : YOKE_OK;
}

#define ONNX_TRY(call) YOKE_TRY(onnx_check(call))

#endif
