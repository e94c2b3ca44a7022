/* Builds the transformer's kernels as CUDA. */
#include "codelets/kernel_language.h"

#include "arguments.h"
#include "kernels.cl"

#define ADDRESS_OF(kernel) (const void *)kernel,
extern "C" const void *const transformer_cuda_kernels[] = {TRANSFORMER_KERNELS(ADDRESS_OF)};
