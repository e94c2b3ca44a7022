/* The steps of a gradient exchange: which message goes next, and when. It needs no StarPU and never waits.
 *
 * One all-reduce runs at a time, and every rank runs the same ones in the same order. That is why a plan,
 * which is itself shared by all-reduces, starts at the same step on all of them. */
#ifndef YOKE_SRC_EXCHANGE_CORE_H
#define YOKE_SRC_EXCHANGE_CORE_H

#include "link.h"

#include <stdatomic.h>

enum { STEPS_TIMED = 5 };

struct core_settings {
    struct comm *comm;
    int tag;
    yoke_exchange_options options;
    double (*clock)(void); /* in seconds */
    const struct arithmetic *arithmetic;
};

struct layer_times {
    _Atomic double ready_at; /* in this step; infinite until then */
    double history_seconds[STEPS_TIMED];
};

enum activity { IDLE, GATHERING_TIMES, SHARING_PLAN, NEGOTIATING, SUMMING };

struct core {
    struct core_settings settings;
    int64_t count;
    yoke_exchange_layer *layers; /* and `spoiled` after them, which travels with the last */
    struct layer_times *times;
    yoke_fusion_layer *estimates; /* the owner may put better times here between steps */
    bool *send;
    struct link link;
    yoke_exchange_report report;

    struct allreduce *sums, *maxima;
    yoke_exchange_layer probe, control; /* the operands of the link's probes, and of the maxima */

    enum activity activity;
    int64_t next, agreed;     /* layers that have left; on a cycle, those that all ranks have ready */
    double began_at, tick_at; /* the earliest time for the next cycle */
    atomic_bool is_spoiled;   /* this rank's values are wrong */
    float spoiled;            /* after the step: on how many ranks they were */
};

/* The arguments have been checked. Whether or not it fails, core_destroy follows. */
yoke_status core_create(struct core *core, const struct core_settings *settings,
                        const yoke_exchange_layer *layers, int64_t count);
/* Drops any message that is under way. */
void core_destroy(struct core *core);
/* Makes the first plan. All ranks call it together, and unless they bring a link, they block to measure it.
 */
yoke_status core_connect(struct core *core, const struct link *known_or_null);

void core_begin(struct core *core);
/* Any thread may call these two. Spoiling a step lets it end without waiting for this rank's layers. */
void core_ready(struct core *core, int64_t layer, double at);
void core_spoil(struct core *core);
/* The first layer, from the next to leave on, that is not ready by then; `count` if all are. */
int64_t core_first_unready(const struct core *core, double now);
/* Goes as far as it can, and returns whether every layer holds its sum. */
bool core_progress(struct core *core);
/* With no message under way: when the next can start, as far as is known. */
double core_next_start(const struct core *core);
/* Follows the end of the step, and fills in the report and the estimates. */
void core_end(struct core *core);

#endif
