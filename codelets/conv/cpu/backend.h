/* What the CPU back end offers beyond the common table, so that a benchmark can time one layer. */
#ifndef YOKE_CODELETS_CONV_CPU_BACKEND_H
#define YOKE_CODELETS_CONV_CPU_BACKEND_H

#include "codelets/conv/backend.h"

struct conv_cpu_backend {
    struct conv_backend common; /* conv_cpu_backend_choose() points here */
    /* The part of `forward` from one layer's inputs, which are in the scratch, to its outputs. */
    void (*forward_layer)(const struct conv_station *station, const struct conv_pass *pass, int layer);
};

#endif
