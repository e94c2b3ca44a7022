/* The energy counters of a node's packages and DRAM, through Linux's powercap files. */
#ifndef YOKE_SRC_ENERGY_RAPL_H
#define YOKE_SRC_ENERGY_RAPL_H

#include <yoke/energy.h>

struct rapl;

/* Close it whether or not this succeeds. A node without counters is no error. */
yoke_status rapl_open(struct rapl **rapl);
void rapl_close(struct rapl *rapl);

void rapl_start(struct rapl *rapl);
/* Since the start; NaN if this node lacks that part, or one of its counters could not be read. */
double rapl_joules(struct rapl *rapl, yoke_energy_part part);

#endif
