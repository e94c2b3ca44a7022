/* Sets the host's floating-point settings aside, cheaply enough for a call of microseconds. The workers of a
 * StarPU that the program started have inherited them too. */
#ifndef YOKE_CODELETS_FLOATING_POINT_H
#define YOKE_CODELETS_FLOATING_POINT_H

#include <fenv.h>
#include <stdbool.h>

#ifdef __x86_64__
#include <fpu_control.h>
#include <xmmintrin.h>
#endif

struct host_floating_point {
    bool is_default; /* then only SSE's flags are kept: x87's state takes 0.15 microseconds to swap */
    unsigned sse;
    fenv_t whole;
};

static inline void floating_point_set_aside(struct host_floating_point *host)
{
    host->is_default = false;
#ifdef __x86_64__
    fpu_control_t x87;
    _FPU_GETCW(x87);
    host->sse = _mm_getcsr();
    host->is_default = x87 == _FPU_DEFAULT && (host->sse & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK;
#endif
    if (host->is_default)
        return;
    fegetenv(&host->whole);
    fesetenv(FE_DFL_ENV);
}

static inline void floating_point_restore(const struct host_floating_point *host)
{
#ifdef __x86_64__
    if (host->is_default)
        _mm_setcsr(host->sse);
#endif
    if (!host->is_default)
        fesetenv(&host->whole);
}

/* Until the block is left. */
#define USE_DEFAULT_FLOATING_POINT()                                                                 \
    __attribute__((cleanup(floating_point_restore))) struct host_floating_point host_floating_point; \
    floating_point_set_aside(&host_floating_point)

#endif
