/* Chooses which build of the CPU kernels runs. */
#include "cpu_kernels.h"

#include <stdbool.h>
#include <stdlib.h>
#include <strings.h>

const char *cpu_kernels_name(enum cpu_kernels kernels)
{
    static const char *const names[] = {"portable", "avx2", "avx512", "avx512-winograd"};
    return names[kernels];
}

yoke_status cpu_kernels_choose(enum cpu_kernels *kernels)
{
    const struct {
        enum cpu_kernels kernels;
        bool runs, preferred;
    } builds[] = {
#ifdef __x86_64__
        {KERNELS_AVX512_WINOGRAD, __builtin_cpu_supports("avx512f"), __builtin_cpu_is("amd")},
        {KERNELS_AVX512, __builtin_cpu_supports("avx512f"), true},
        {KERNELS_AVX2, __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"), true},
#endif
        {KERNELS_PORTABLE, true, true},
    };
    const size_t count = sizeof builds / sizeof *builds;
    const char *wanted = getenv("YOKE_CPU_KERNELS");
    for (size_t i = 0; i < count; i++) {
        *kernels = builds[i].kernels;
        if (builds[i].runs &&
            (wanted && *wanted ? strcasecmp(wanted, cpu_kernels_name(*kernels)) == 0 : builds[i].preferred))
            return YOKE_OK;
    }
    yoke_error_set("YOKE_CPU_KERNELS is '%s', but this processor runs only:", wanted);
    for (size_t i = 0; i < count; i++)
        if (builds[i].runs)
            yoke_error_set("%s %s", yoke_error_message(), cpu_kernels_name(builds[i].kernels));
    return YOKE_ERROR_INPUT;
}
