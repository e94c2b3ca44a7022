/* The report that YOKE_SCHED_REPORT asks for: each CPU share, and why. Needs the lock. */
#ifndef YOKE_SCHEDULERS_REPORT_H
#define YOKE_SCHEDULERS_REPORT_H

#include "schedulers/learner.h"

const char *report_reason(enum reason reason);

/* Splits are often gone before the policy stops, so their lines are kept until then. */
void report_split(const struct learner *learner);

void report_write(void);

#endif
