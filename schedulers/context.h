/* One scheduling context: a queue for each device, and what its workers are doing. Needs the lock. */
#ifndef YOKE_SCHEDULERS_CONTEXT_H
#define YOKE_SCHEDULERS_CONTEXT_H

#include "schedulers/engine.h"
#include "schedulers/homes.h"
#include "schedulers/queue.h"

#include <stdatomic.h>

/* The pool holds the tasks that belong to no device yet. */
enum { POOL = MAX_DEVICES, MAX_FLIGHTS = 6 };

struct entry {
    struct queue_link link; /* first, so that a link is its entry; its seconds are those on its own lane */
    struct starpu_task *task;
    struct kernel *kernel; /* NULL if the task is tagged, or is not being timed */
    device_set allowed;
    bool stays; /* only a stalled lane loses it */
    bool in_burst;
    double queued_at;
};

/* A task that a worker has taken. Accelerators take the next ones early, to overlap their transfers. */
struct flight {
    const struct starpu_task *task; /* only to compare with: StarPU may have freed it */
    struct kernel *kernel;
    bool is_chunk, in_burst, has_started;
    double expected_seconds, taken_at, started_at;
};

/* Only the worker's own thread changes its flights. */
struct worker {
    struct flight flights[MAX_FLIGHTS];
    int flight_count;
    double busy_until, finished_at;
    double polled_at, idle_since, looked_at;
    bool is_asleep;
} __attribute__((aligned(64)));

struct lane {
    struct queue queue;
    atomic_bool has_tasks; /* polling workers read it without the lock */
    int first_member, workers;
    int busy_workers, chunks_in_flight;
    double busy_until_sum, progress_at;

    /* When its workers last found nothing to take from other lanes; they poll these too. */
    _Atomic uint64_t refused_version;
    _Atomic double refused_at;
} __attribute__((aligned(64)));

struct context {
    unsigned id;
    enum policy policy;
    atomic_bool is_stale;        /* workers have come or gone */
    atomic_bool has_choice;      /* more than one device has workers */
    _Atomic unsigned population; /* StarPU's count of its workers at the last refresh */
    device_set devices;
    int members[STARPU_NMAXWORKERS]; /* grouped by device */

    /* These change with every task, so they are kept off the cache lines above. */
    _Alignas(64) _Atomic int64_t queued;
    _Atomic uint64_t version; /* counts the events that may change a refusal */
    uint64_t repriced_version;
    double usual_log_slowdown; /* of a core against an accelerator, over the recent tasks */
    int64_t slowdown_count;
    struct entry *spare_entries;
    struct lane lanes[MAX_DEVICES + 1];
    struct worker workers[STARPU_NMAXWORKERS];
    struct homes homes;
};

static inline struct entry *entry_of(struct queue_link *link)
{
    return (struct entry *)link;
}

/* The set's first device from `first` on; MAX_DEVICES if there is none. */
static inline int device_from(device_set set, int first)
{
    return first < MAX_DEVICES && set >> first ? first + __builtin_ctz(set >> first) : MAX_DEVICES;
}

/* `for (EACH_DEVICE(device, set))` */
#define EACH_DEVICE(device, set)       \
    int(device) = device_from(set, 0); \
    (device) < MAX_DEVICES;            \
    (device) = device_from(set, (device) + 1)

struct context *context_create(unsigned id, enum policy policy);
void context_destroy(struct context *context);

/* StarPU does not tell a policy when workers leave, so each push and pop asks. The test needs no lock. */
bool context_is_stale(struct context *context);
void context_refresh(struct context *context);

/* A worker of the device that can run the task, or -1. */
int context_find_worker(const struct context *context, int device, struct starpu_task *task);

/* Copies the entry into the lane. Returns false if memory is short. */
bool context_enqueue(struct context *context, int lane, const struct entry *entry);
struct entry context_dequeue(struct context *context, int lane, struct entry *entry);

void context_add_flight(struct context *context, int worker, struct flight flight);
/* Forgets the worker's oldest flights. */
void context_end_flights(struct context *context, int worker, int count, double now);

/* How long until the device starts a task that has this much work, in so many tasks, queued ahead of it. */
double lane_wait_seconds(const struct lane *lane, double seconds_ahead, int64_t tasks_ahead, double now);

/* How long the entry has waited beyond any reason. It is expected to wait as long again. */
double lane_stall_seconds(const struct lane *lane, const struct entry *entry, double now);

#endif
