/* Chooses among the builds of the convolutions' CPU back end. */
#include "backend.h"

#include "codelets/cpu_kernels.h"

extern const struct conv_cpu_backend conv_cpu_backend_portable, conv_cpu_backend_avx2,
    conv_cpu_backend_avx512;

yoke_status conv_cpu_backend_choose(const struct conv_backend **backend, const char **name)
{
    static const struct conv_cpu_backend *const builds[] = {
        [KERNELS_PORTABLE] = &conv_cpu_backend_portable,
#ifdef __x86_64__
        [KERNELS_AVX2] = &conv_cpu_backend_avx2,
        [KERNELS_AVX512] = &conv_cpu_backend_avx512,
#endif
    };
    enum cpu_kernels kernels;
    YOKE_TRY(cpu_kernels_choose(&kernels));
    if (kernels == KERNELS_AVX512_WINOGRAD) /* a form of the transformer's matrix product alone */
        kernels = KERNELS_AVX512;
    *backend = &builds[kernels]->common;
    *name = cpu_kernels_name(kernels);
    return YOKE_OK;
}
