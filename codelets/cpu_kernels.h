/* Chooses which build of the CPU kernels runs. */
#ifndef YOKE_CODELETS_CPU_KERNELS_H
#define YOKE_CODELETS_CPU_KERNELS_H

#include <yoke/status.h>

enum cpu_kernels { KERNELS_PORTABLE, KERNELS_AVX2, KERNELS_AVX512, KERNELS_AVX512_WINOGRAD };

/* The fastest that this processor runs, or the one that YOKE_CPU_KERNELS names. */
yoke_status cpu_kernels_choose(enum cpu_kernels *kernels);
const char *cpu_kernels_name(enum cpu_kernels kernels);

#endif
