/* Builds the optimiser's kernel as CUDA. */
#include "codelets/kernel_language.h"

#include "update.h"

#include "optimise_arguments.h"

#include "optimise.cl"

extern "C" const void *const optimise_cuda_kernels[] = {(const void *)optimise};
