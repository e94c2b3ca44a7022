/* `yoke run`: runs an unchanged StarPU program under a policy, and checks that the policy really loaded. */
#include "child.h"
#include "shared.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct job {
    struct run_settings settings;
    const char *policy;
    bool in_plugin;
    char **program;
    char receipt[PATH_MAX]; /* the plugin appends a policy's name to this file when it starts */
    bool loaded;
    int outcome;
};

static void set_number(const char *name, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.17g", value);
    setenv(name, text, 1);
}

/* Starts Yoke's own runtime for a moment, so that the options mean here what they mean to other commands. */
static yoke_status choose_workers(const struct run_settings *settings)
{
    static const char *const variables[YOKE_DEVICE_KINDS] = {
        [YOKE_CPU] = "STARPU_NCPU", [YOKE_CUDA] = "STARPU_NCUDA", [YOKE_OPENCL] = "STARPU_NOPENCL"};
    setenv("STARPU_SCHED", "lws", 1); /* a stock policy leaves no report and no state */
    yoke_runtime *runtime;
    YOKE_TRY(yoke_runtime_create(
        &(yoke_runtime_options){.devices = settings->devices, .cores = (int)settings->cores}, &runtime));
    int count, counts[YOKE_DEVICE_KINDS] = {0};
    bool emulated = false;
    const yoke_worker *workers = yoke_runtime_workers(runtime, &count);
    for (int i = 0; i < count; i++) {
        counts[workers[i].device]++;
        emulated |= workers[i].emulated;
    }
    yoke_runtime_destroy(runtime);
    for (int kind = 0; kind < YOKE_DEVICE_KINDS; kind++)
        set_number(variables[kind], counts[kind]);
    if (emulated)
        setenv("STARPU_OPENCL_ON_CPUS", "1", 1);
    return YOKE_OK;
}

static yoke_status choose_policy(struct job *job)
{
    YOKE_TRY(yoke_scheduler_find(job->policy, &job->in_plugin));
    if (!isnan(job->settings.alpha)) {
        if (!job->in_plugin)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "--alpha needs one of Yoke's policies, not %s", job->policy);
        set_number("YOKE_SCHED_ALPHA", job->settings.alpha);
    }
    if (job->settings.devices || job->settings.cores)
        YOKE_TRY(choose_workers(&job->settings));
    setenv("STARPU_SCHED", job->policy, 1);
    if (job->in_plugin)
        setenv("STARPU_SCHED_LIB", yoke_sched_lib(), 1);
    return YOKE_OK;
}

static yoke_status run_with_receipt(struct job *job)
{
    const char *folder = getenv("TMPDIR");
    snprintf(job->receipt, sizeof job->receipt, "%s/yoke-receipt-XXXXXX",
             folder && *folder == '/' ? folder : P_tmpdir);
    const int receipt = mkostemp(job->receipt, O_CLOEXEC);
    if (receipt < 0)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot write it: %s; set TMPDIR to another folder",
                         job->receipt, strerror(errno));
    setenv("YOKE_SCHED_RECEIPT", job->receipt, 1);
    const yoke_status status = child_run(job->program, &job->outcome);
    char names[4096] = "";
    job->loaded = read(receipt, names, sizeof names - 1) > 0 && strstr(names, job->policy);
    close(receipt);
    unlink(job->receipt);
    return status;
}

static yoke_status run_and_record(struct job *job)
{
    yoke_recording *recording = NULL;
    if (job->settings.trace_directory)
        YOKE_TRY(yoke_recording_start(job->settings.trace_directory, &recording));
    const yoke_status status =
        job->in_plugin ? run_with_receipt(job) : child_run(job->program, &job->outcome);
    if (status != YOKE_OK) {
        yoke_recording_discard(recording);
        return status;
    }
    if (job->in_plugin && !job->loaded)
        fprintf(
            stderr,
            "yoke: %s never loaded in %s. The program must start StarPU 1.4, linked dynamically, and keep "
            "STARPU_SCHED and STARPU_SCHED_LIB; the plugin must be built against that same StarPU\n",
            job->policy, job->program[0]);
    const yoke_status recorded = yoke_recording_finish(recording);
    if (recorded == YOKE_OK || job->outcome == 0)
        return recorded;
    fprintf(stderr, "yoke: %s\n", yoke_error_message()); /* the program's own failure matters more */
    return YOKE_OK;
}

/* Only Yoke's policies leave a receipt, so for StarPU's it stays unknown whether they loaded. */
static json_t *describe(const struct job *job)
{
    return json_pack("{ss? so si}", "scheduler", job->loaded || !job->in_plugin ? job->policy : NULL,
                     "loaded", job->in_plugin ? json_boolean(job->loaded) : json_null(), "exit_status",
                     child_exit_status(job->outcome));
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    const char *variable = getenv("STARPU_SCHED");
    char inherited[128];
    snprintf(inherited, sizeof inherited, "%s", variable && *variable ? variable : "hybrid-alpha");
    struct job job = {.policy = inherited};
    run_settings_init(&job.settings);
    const struct command_option options[] = {
        {"sched", 0, "NAME", "the policy (default: STARPU_SCHED, or hybrid-alpha)", .text = &job.policy},
        {0}};
    YOKE_TRY(parse_leading_options(command, argc, argv,
                                   (const struct command_option *[]){options, job.settings.options, NULL},
                                   &job.program));
    YOKE_TRY(choose_policy(&job));
    YOKE_TRY(run_and_record(&job));
    if (job.settings.json && yoke_launcher_rank(NULL) == 0)
        YOKE_TRY(print_json(describe(&job), NULL));
    end_like_child(job.outcome);
}

const struct command run_program_command = {
    .name = "run",
    .operands = "-- PROGRAM [ARGUMENTS]",
    .summary = "Run any StarPU program under a policy.",
    .example = "yoke run --sched hybrid-alpha -- ./cholesky -size 19200",
    .run = run,
};
