/* Finds the iterations of a program that does not mark them, so that hybrid-tabu can time them. */
#ifndef YOKE_SCHEDULERS_BURSTS_H
#define YOKE_SCHEDULERS_BURSTS_H

#include "schedulers/tabu.h"

struct bursts {
    yoke_tabu tabu;
};

#endif
