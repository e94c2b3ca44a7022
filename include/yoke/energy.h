/* Measures the energy that a job's nodes use between two points of the program, from RAPL and NVML. */
#ifndef YOKE_ENERGY_H
#define YOKE_ENERGY_H

#include <yoke/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct yoke_meter yoke_meter;

typedef enum yoke_energy_part {
    YOKE_ENERGY_CPU,    /* every package of every node, whoever uses it */
    YOKE_ENERGY_MEMORY, /* the nodes' DRAM */
    YOKE_ENERGY_GPU     /* the boards of the runtime's accelerators */
} yoke_energy_part;
#define YOKE_ENERGY_PARTS 3

/* Of the whole job, and the same on all ranks. */
typedef struct yoke_energy {
    double seconds;
    double joules[YOKE_ENERGY_PARTS];  /* NaN unless all of that part could be measured */
    bool too_short[YOKE_ENERGY_PARTS]; /* it is NaN only because its counters advance too seldom */
} yoke_energy;

/* All ranks call these three together. Counters that cannot be read are no error. */
YOKE_API yoke_status yoke_meter_create(yoke_runtime *runtime, yoke_meter **meter);
YOKE_API yoke_status yoke_meter_start(yoke_meter *meter);
/* The energy since the latest start. The meter goes on running. */
YOKE_API yoke_status yoke_meter_read(yoke_meter *meter, yoke_energy *energy);
/* Before the runtime. NULL is allowed. */
YOKE_API void yoke_meter_destroy(yoke_meter *meter);

/* "cpu", "memory" or "gpu". */
YOKE_API const char *yoke_energy_part_name(yoke_energy_part part);

#ifdef __cplusplus
}
#endif

#endif
