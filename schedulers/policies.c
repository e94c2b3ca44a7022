/* The three policies, and the entry points by which StarPU finds them through STARPU_SCHED_LIB. */
#include "schedulers/hooks.h"
#include "schedulers/host.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Tells `yoke run` that the policy did load. One short append is atomic, so ranks may share the file. */
static void leave_receipt(const char *name)
{
    const char *path = getenv("YOKE_SCHED_RECEIPT");
    if (!path || !*path)
        return;
    FILE *file = fopen(path, "ae");
    if (!file || (fprintf(file, "%s\n", name) < 0) + (fclose(file) != 0))
        warn("YOKE_SCHED_RECEIPT: cannot append to %s: %s", path, strerror(errno));
}

static void start(unsigned id, enum policy policy)
{
    hooks_start(id, policy);
    leave_receipt(starpu_sched_ctx_get_sched_policy(id)->policy_name);
}

static void start_alpha(unsigned id)
{
    start(id, POLICY_ALPHA);
}

static void start_tabu(unsigned id)
{
    start(id, POLICY_TABU);
}

static void start_fuse(unsigned id)
{
    start(id, POLICY_FUSE);
}

#define SHARED_HOOKS                                                                                      \
    .deinit_sched = hooks_stop, .add_workers = hooks_add_workers, .remove_workers = hooks_remove_workers, \
    .push_task = hooks_push, .pop_task = hooks_pop, .pre_exec_hook = hooks_before_task,                   \
    .post_exec_hook = hooks_after_task, .prefetches = 1, .worker_type = STARPU_WORKER_LIST

static struct starpu_sched_policy alpha = {
    SHARED_HOOKS, .init_sched = start_alpha, .policy_name = "hybrid-alpha",
    .policy_description = "learns each device's speed and aims for equal finish times"};

static struct starpu_sched_policy tabu = {
    SHARED_HOOKS, .init_sched = start_tabu, .policy_name = "hybrid-tabu",
    .policy_description = "searches each kernel's CPU share on measured elapsed time"};

static struct starpu_sched_policy fuse = {
    SHARED_HOOKS, .init_sched = start_fuse, .policy_name = "hybrid-fuse",
    .policy_description = "hybrid-alpha, for programs that fuse gradients by when they are ready"};

static struct starpu_sched_policy *policies[] = {&alpha, &tabu, &fuse, NULL};

YOKE_API struct starpu_sched_policy **starpu_get_sched_lib_policies(void)
{
    return policies;
}

YOKE_API struct starpu_sched_policy *starpu_get_sched_lib_policy(const char *name)
{
    struct starpu_sched_policy **policy = policies;
    while (*policy && !(name && strcmp(name, (*policy)->policy_name) == 0))
        policy++;
    if (*policy && host_check() != YOKE_OK) {
        warn("%s declines to load: %s", name, yoke_error_message());
        return NULL;
    }
    return *policy;
}
