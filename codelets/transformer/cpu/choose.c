/* Chooses among the builds of the CPU back end. */
#include "codelets/cpu_kernels.h"
#include "codelets/transformer/backend.h"

extern const struct backend cpu_backend_portable, cpu_backend_avx2, cpu_backend_avx512, cpu_backend_winograd;

yoke_status cpu_backend_choose(const struct backend **backend, const char **name)
{
    static const struct backend *const builds[] = {
        [KERNELS_PORTABLE] = &cpu_backend_portable,
#ifdef __x86_64__
        [KERNELS_AVX2] = &cpu_backend_avx2,
        [KERNELS_AVX512] = &cpu_backend_avx512,
        [KERNELS_AVX512_WINOGRAD] = &cpu_backend_winograd,
#endif
    };
    enum cpu_kernels kernels;
    YOKE_TRY(cpu_kernels_choose(&kernels));
    *backend = builds[kernels];
    *name = cpu_kernels_name(kernels);
    return YOKE_OK;
}
