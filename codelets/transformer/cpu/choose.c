/* Chooses among the builds of the CPU back end. */
#include "codelets/transformer/backend.h"

#include <stdlib.h>
#include <strings.h>

extern const struct backend cpu_backend_portable, cpu_backend_avx2, cpu_backend_avx512, cpu_backend_winograd;

yoke_status cpu_backend_choose(const struct backend **backend, const char **name)
{
    const struct {
        const char *name;
        const struct backend *backend;
        bool runs, preferred;
    } builds[] = {
#ifdef __x86_64__
        {"avx512-winograd", &cpu_backend_winograd, __builtin_cpu_supports("avx512f"),
         __builtin_cpu_is("amd")},
        {"avx512", &cpu_backend_avx512, __builtin_cpu_supports("avx512f"), true},
        {"avx2", &cpu_backend_avx2, __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"), true},
#endif
        {"portable", &cpu_backend_portable, true, true},
    };
    const size_t count = sizeof builds / sizeof *builds;
    const char *wanted = getenv("YOKE_CPU_KERNELS");
    for (size_t i = 0; i < count; i++)
        if (builds[i].runs &&
            (wanted && *wanted ? strcasecmp(wanted, builds[i].name) == 0 : builds[i].preferred)) {
            *backend = builds[i].backend;
            *name = builds[i].name;
            return YOKE_OK;
        }
    yoke_error_set("YOKE_CPU_KERNELS is '%s', but this processor runs only:", wanted);
    for (size_t i = 0; i < count; i++)
        if (builds[i].runs)
            yoke_error_set("%s %s", yoke_error_message(), builds[i].name);
    return YOKE_ERROR_INPUT;
}
