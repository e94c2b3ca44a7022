/* Turns an exchange's measurements into a fusion plan and a prediction. It sends nothing. */
#ifndef YOKE_SRC_EXCHANGE_PLANNER_H
#define YOKE_SRC_EXCHANGE_PLANNER_H

#include "link.h"

/* Whether a new plan starts with this step. They count from 0. */
bool plan_is_due(int64_t step);

/* The rule for the steps before any layer has been timed. It gives every rank the same plan. */
yoke_status plan_untimed(const yoke_exchange_options *options, const struct link *link,
                         const yoke_fusion_layer *layers, int64_t count, bool *send);
yoke_status plan_timed(const yoke_exchange_options *options, const struct link *link,
                       const yoke_fusion_layer *layers, int64_t count, bool *send, double *predicted_seconds);

#endif
