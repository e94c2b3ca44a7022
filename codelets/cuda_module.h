/* CUDA kernels that are compiled from their text at run time, by NVRTC. */
#ifndef YOKE_CODELETS_CUDA_MODULE_H
#define YOKE_CODELETS_CUDA_MODULE_H

#include "accelerator.h"

struct cuda_module;

/* Needs no GPU. `architecture` is such as 80 for compute capability 8.0. The caller frees `binary`. */
yoke_status cuda_compile(const char *source, int architecture, char **binary);

/* Loads into the calling thread's current context. Destroy `module` even after a failure. */
yoke_status cuda_module_create(const struct program *program, int architecture, struct cuda_module **module);
void cuda_module_destroy(struct cuda_module *module);
yoke_status cuda_module_launch(const struct cuda_module *module, int kernel, int64_t groups, void *stream,
                               void **parameters);

#endif
