/* The report that YOKE_SCHED_REPORT asks for: each split's and kernel's CPU share, and why. */
#include "schedulers/report.h"

#include "schedulers/engine.h"
#include "schedulers/kernels.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *draft;
static char *draft_text;
static size_t draft_size;

const char *report_reason(enum reason reason)
{
    static const char *const texts[] = {
        [REASON_NONE] = "nothing ran",
        [REASON_FIXED] = "fixed by the user",
        [REASON_PINNED] = "pinned to workers by the program",
        [REASON_ONE_DEVICE] = "only one device can run it",
        [REASON_PROBING] = "still timing the devices",
        [REASON_EQUAL_FINISH] = "equal finish times",
        [REASON_TABU] = "Tabu search on elapsed time",
    };
    return texts[reason];
}

static bool open_draft(void)
{
    if (!draft && *engine.settings.report_path && (draft = open_memstream(&draft_text, &draft_size)))
        fprintf(draft, "Yoke's scheduling report for %s (process %d)\n", program_invocation_short_name,
                (int)getpid());
    return draft != NULL;
}

static void describe_search(const yoke_tabu *tabu)
{
    const yoke_tabu_progress progress = yoke_tabu_get_progress(tabu);
    fprintf(draft, "    search %s after %d probes and %d restarts",
            progress.settled ? "settled" : "unfinished", progress.probes, progress.restarts);
    if (!isnan(progress.best_seconds))
        fprintf(draft, "; the best share, %.4f, takes %.4g ms", progress.best_alpha,
                1e3 * progress.best_seconds);
    fputc('\n', draft);
}

void report_split(const struct learner *learner)
{
    if (!open_draft())
        return;
    fprintf(draft, "  split %s: alpha %.4f after %" PRId64 " rounds: %s\n", learner->name, learner->alpha,
            learner->rounds, report_reason(learner->reason));
    for (int device = 0; device < learner->layout.devices; device++) {
        const struct cost *cost = &learner->devices[device].cost;
        if (cost_is_known(cost) && learner->layout.workers[device])
            fprintf(draft, "    %d x %s: %.4g ms a chunk + %.4g ms an item\n",
                    learner->layout.workers[device], engine.machine.devices[device].name,
                    1e3 * cost_fixed_seconds(cost), 1e3 * cost_item_seconds(cost));
    }
    if (learner->reason == REASON_TABU)
        describe_search(&learner->tabu);
}

static enum reason kernel_reason(const struct kernel *kernel)
{
    if (kernel->is_pinned && !kernel->allowed)
        return REASON_PINNED;
    if (__builtin_popcount(kernel->allowed) < 2)
        return REASON_ONE_DEVICE;
    if (!isnan(engine.settings.alpha) && (kernel->allowed & DEVICE_BIT(CPU_DEVICE)))
        return REASON_FIXED;
    return kernel->is_searched && kernel->bursts.phase == BURSTS_SEARCHED ? REASON_TABU : REASON_EQUAL_FINISH;
}

static void describe_kernel(const struct kernel *kernel)
{
    int64_t tasks = 0;
    for (int device = 0; device < engine.machine.count; device++)
        tasks += kernel->rates[device].tasks;
    if (tasks == 0)
        return;
    const enum reason reason = kernel_reason(kernel);
    fprintf(draft, "  kernel %s: alpha %.4f over %" PRId64 " tasks, %" PRId64 " taken over: %s\n",
            kernel->name, (double)kernel->rates[CPU_DEVICE].tasks / tasks, tasks, kernel->steals,
            report_reason(reason));
    for (int device = 0; device < engine.machine.count; device++)
        if (kernel->rates[device].seconds > 0)
            fprintf(draft, "    %s: %.4g ms a task, %" PRId64 " tasks\n", engine.machine.devices[device].name,
                    1e3 * kernel->rates[device].seconds, kernel->rates[device].tasks);
    if (kernel->is_searched && kernel->bursts.phase != BURSTS_WATCHED)
        describe_search(&kernel->bursts.tabu);
    if (kernel->is_searched && kernel->bursts.phase == BURSTS_LEFT)
        fprintf(draft, "    placing tasks one by one was faster, at %.4g ms\n",
                1e3 * kernel->bursts.baseline_seconds);
}

/* In one write, so that ranks which share the file do not interleave. */
static void deliver(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stderr : fopen(path, "ae");
    if (file && file != stderr)
        setvbuf(file, NULL, _IONBF, 0);
    if (!file || fwrite(draft_text, 1, draft_size, file) != draft_size)
        warn("YOKE_SCHED_REPORT: cannot append to %s: %s", path, strerror(errno));
    if (file && file != stderr)
        fclose(file);
}

void report_write(void)
{
    if (!open_draft())
        return;
    for (const struct kernel *kernel = kernels_first(); kernel; kernel = kernel->next)
        describe_kernel(kernel);
    if (fclose(draft) == 0)
        deliver(engine.settings.report_path);
    free(draft_text);
    draft = NULL;
    draft_text = NULL;
}
