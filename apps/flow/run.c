/* yoke flow: steps a case to its end, with output, checkpoints and progress on the way. */
#include "checkpoint.h"
#include "comparison.h"
#include "output_earlier.h"
#include "report.h"
#include "snapshots.h"

#include "apps/shared.h"
#include "apps/stopping.h"

#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

#define CHECKPOINT_SECONDS 600
#define SMALL_MESH_CELLS 18000
#define BAR_SECONDS 0.2
#define LOG_SECONDS 10
/* Times that differ by less than this share of an interval are the same. */
#define SAME_TIME 1e-9

struct job {
    struct run_settings settings;
    const char *case_path;
    bool restarts, compares, is_first_rank;
    struct flow_case flow_case;
    yoke_mesh *mesh;
    struct flow flow;
    struct report report;
    struct output *output;
    struct snapshots snapshots;
    struct forecast forecast;
    struct comparison comparison;
    struct path checkpoint;
    struct path earlier; /* where this run has put the results that it found; empty if there were none */

    double checkpoint_time; /* in the flow; NaN if this run has neither read nor written one */
    struct clock start;     /* of this run */
    double started_at, loop_started_at, loop_seconds, checkpointed_at, shown_at;
    double step_seconds; /* without output */
    int64_t stages;
    struct totals first, last; /* when fields are written */
    double most_energy;
};

static yoke_status agree(const struct job *job, yoke_status status)
{
    return yoke_runtime_agree(job->flow.algebra.runtime, status);
}

/* The first multiple of `interval` after `time`. */
static double next_multiple(double time, double interval)
{
    return interval > 0 ? (floor(time / interval + SAME_TIME) + 1) * interval : INFINITY;
}

static bool passed_multiple(double before, double after, double interval)
{
    return next_multiple(after, interval) > next_multiple(before, interval);
}

static double next_stop(const struct job *job)
{
    const double end = job->flow_case.time.end;
    const double next = next_multiple(job->flow.clock.time, job->flow_case.output.interval);
    return next < end * (1 - SAME_TIME) ? next : end;
}

static void show_state(struct job *job)
{
    const struct clock *clock = &job->flow.clock;
    const double now = clock_seconds(), end = job->flow_case.time.end;
    const bool has_bar = isatty(STDERR_FILENO);
    if (now - job->shown_at < (has_bar ? BAR_SECONDS : LOG_SECONDS))
        return;
    job->shown_at = now;
    const double step_seconds = (now - job->loop_started_at) / (clock->steps - job->start.steps);
    const long left = lround(fmin((end - clock->time) / clock->pace * step_seconds, 1e9));
    char label[128];
    snprintf(label, sizeof label, "t = %-8.4g %ld:%02ld:%02ld left", clock->time, left / 3600, left / 60 % 60,
             left % 60);
    if (has_bar)
        show_progress(label, lround(1e6 * clock->time / end), 1000000);
    else
        fprintf(stderr, "%s; step %.0f, of %.3g\n", label, clock->steps, clock->pace);
}

static yoke_status save(struct job *job)
{
    YOKE_TRY(agree(job, job->output ? output_sync(job->output) : YOKE_OK));
    YOKE_TRY(forecast_save(&job->forecast));
    YOKE_TRY(checkpoint_write(&job->flow, job->checkpoint.text));
    job->checkpoint_time = job->flow.clock.time;
    job->checkpointed_at = clock_seconds();
    return forecast_tidy_up(&job->forecast);
}

static yoke_status step_or_skip(struct job *job, double stop)
{
    const double started_at = clock_seconds();
    int64_t skipped_steps;
    YOKE_TRY(forecast_step(&job->forecast, stop, &skipped_steps));
    if (skipped_steps == 0) {
        YOKE_TRY(flow_step(&job->flow, stop));
        job->stages += job->flow.stages;
    }
    job->step_seconds += clock_seconds() - started_at;
    return comparison_follow(&job->comparison, stop, (double)skipped_steps);
}

static yoke_status step_and_write(struct job *job)
{
    const struct flow_case *settings = &job->flow_case;
    const struct clock *clock = &job->flow.clock;
    const double before = clock->time, stop = next_stop(job);
    YOKE_TRY(step_or_skip(job, stop));
    const bool has_ended = clock->time == settings->time.end;
    if (has_ended || settings->output.sample_interval == 0 ||
        passed_multiple(before, clock->time, settings->output.sample_interval))
        YOKE_TRY(report_write_samples(&job->report, job->output));
    YOKE_TRY(snapshots_write(&job->snapshots));
    if (clock->time == stop) {
        YOKE_TRY(report_write_fields(&job->report, job->output));
        YOKE_TRY(report_totals(&job->report, &job->last));
        job->most_energy = fmax(job->most_energy, job->last.kinetic_energy);
    }

    /* Only rank 0's watch counts, but any rank may get a signal. */
    const bool is_overdue = job->is_first_rank && clock_seconds() - job->checkpointed_at > CHECKPOINT_SECONDS;
    const bool is_urgent = on_any_rank(job->flow.algebra.runtime, stop_was_asked() || is_overdue);
    const bool stops = is_urgent && on_any_rank(job->flow.algebra.runtime, stop_was_asked());
    const double interval = settings->output.checkpoint_interval;
    if (has_ended || is_urgent ||
        (interval > 0 ? passed_multiple(before, clock->time, interval) : clock->time == stop))
        YOKE_TRY(save(job));
    if (stops && !has_ended)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "a signal stopped the run after step %.0f", clock->steps);
    if (job->is_first_rank)
        show_state(job);
    return YOKE_OK;
}

static yoke_status step_to_end(struct job *job)
{
    job->start = job->flow.clock;
    job->loop_started_at = job->checkpointed_at = job->shown_at = clock_seconds();
    job->flow.coupling.poisson.iterations = 0;
    memset(job->flow.algebra.seconds, 0, sizeof job->flow.algebra.seconds);
    yoke_status status = YOKE_OK;
    while (status == YOKE_OK && job->flow.clock.time < job->flow_case.time.end)
        status = step_and_write(job);
    job->loop_seconds = clock_seconds() - job->loop_started_at;
    if (job->is_first_rank)
        show_progress("", 1, 1);
    if (status == YOKE_OK || isnan(job->checkpoint_time))
        return status;
    return YOKE_FAIL(status, "%s\n%s holds t = %g; go on with: yoke flow %s --restart", yoke_error_message(),
                     job->checkpoint.text, job->checkpoint_time, shell_word(job->case_path).text);
}

static json_t *probes_json(const struct job *job)
{
    json_t *probes = json_array();
    for (int64_t i = 0; i < job->flow_case.probe_count; i++) {
        const struct probe_sample *sample = &job->report.probes[i];
        json_t *probe = json_pack(
            "{so so so}", "position", json_numbers(job->flow_case.probe_positions[i], 3), "velocity",
            json_numbers(sample->velocity, 3), "pressure", json_finite(sample->pressure));
        if (job->flow.heat.components)
            json_object_set_new(probe, "temperature", json_finite(sample->temperature));
        json_array_append_new(probes, probe);
    }
    return probes;
}

static void add_boundaries(const struct job *job, json_t *result)
{
    const struct flow_case *settings = &job->flow_case;
    json_t *forces = json_object(), *nusselt = json_object();
    for (int group = 0; group < job->mesh->group_count; group++) {
        const char *name = job->mesh->groups[group].name;
        if (settings->boundaries[group].forces)
            json_object_set_new(forces, name, json_numbers(job->report.forces[group], 3));
        if (settings->boundaries[group].nusselt)
            json_object_set_new(nusselt, name,
                                json_finite(job->report.gradients[group] * settings->output.reference_length /
                                            settings->output.reference_temperature));
    }
    json_object_set_new(result, "forces", forces);
    json_object_set_new(result, "nusselt", nusselt);
}

static void add_forecasts(const struct job *job, json_t *result)
{
    const struct forecast *forecast = &job->forecast;
    if (forecast->coupler)
        json_object_set_new(result, "forecasts",
                            json_pack("{sI sI sf sf}", "count", (json_int_t)forecast->count, "skipped_steps",
                                      (json_int_t)forecast->skipped_steps, "model_seconds",
                                      forecast->coupler_seconds, "settling_seconds", forecast->jump_seconds));
    if (job->compares)
        json_object_set_new(result, "comparison",
                            comparison_json(&job->comparison, forecast, job->step_seconds));
}

static void print_forecasts(const struct job *job)
{
    const struct forecast *forecast = &job->forecast;
    if (forecast->coupler)
        printf("%" PRId64 " forecasts skipped %" PRId64
               " of those steps; they took %.3g s, and going on from them %.3g s\n",
               forecast->count, forecast->skipped_steps, forecast->coupler_seconds, forecast->jump_seconds);
    if (job->compares)
        comparison_print(&job->comparison, forecast, job->step_seconds);
}

static yoke_status print_outcome(const struct job *job)
{
    const struct flow *flow = &job->flow;
    const double steps = flow->clock.steps - job->start.steps, seconds = clock_seconds() - job->started_at;
    const double iterations = (double)flow->coupling.poisson.iterations, *kernels = flow->algebra.seconds;
    if (job->settings.json) {
        json_t *result = json_pack(
            "{sI sf sf sf sI sI sI so so so so so}", "steps", (json_int_t)flow->clock.steps, "seconds",
            seconds, "setup_seconds", job->loop_started_at - job->started_at, "time", flow->clock.time,
            "cells", (json_int_t)job->mesh->cells, "stages", (json_int_t)job->stages, "pressure_iterations",
            (json_int_t)iterations, "initial_kinetic_energy", json_finite(job->first.kinetic_energy),
            "kinetic_energy", json_finite(job->last.kinetic_energy), "largest_kinetic_energy",
            json_finite(job->most_energy), "divergence", json_finite(job->last.divergence), "probes",
            probes_json(job));
        add_boundaries(job, result);
        add_forecasts(job, result);
        if (flow->algebra.profiles)
            json_object_set_new(result, "kernel_seconds",
                                json_pack("{sf sf sf}", "spmv", kernels[WORK_SPMV], "axpy",
                                          kernels[WORK_AXPY], "dot", kernels[WORK_DOT]));
        return print_json(result, flow->algebra.runtime);
    }
    printf("%" PRId64
           " cells reached t = %g in %.0f steps and %.3g s, with %.1f pressure iterations a step\n",
           job->mesh->cells, flow->clock.time, steps, seconds, iterations / fmax(steps, 1));
    if (flow->algebra.profiles)
        printf("of the time in steps: SpMV %.0f %%, AXPY %.0f %%, dot %.0f %%\n",
               100 * kernels[WORK_SPMV] / job->loop_seconds, 100 * kernels[WORK_AXPY] / job->loop_seconds,
               100 * kernels[WORK_DOT] / job->loop_seconds);
    print_forecasts(job);
    printf("the results are in %s\n", job->flow_case.output.directory);
    return YOKE_OK;
}

static yoke_status open_output(struct job *job)
{
    if (!job->restarts)
        YOKE_TRY(earlier_set_aside(&job->flow_case, &job->earlier));
    return output_open(&job->flow_case, job->mesh, job->flow.clock.time, &job->output);
}

static yoke_status close_output(struct job *job)
{
    struct output *output = job->output;
    job->output = NULL;
    YOKE_TRY(output_close(output, YOKE_OK));
    job->earlier = (struct path){0};
    return earlier_discard(job->flow_case.output.directory);
}

static yoke_status start(struct job *job)
{
    struct flow *flow = &job->flow;
    if (job->restarts) {
        YOKE_TRY(checkpoint_read(flow, job->checkpoint.text));
        job->checkpoint_time = flow->clock.time;
    }
    YOKE_TRY(job->restarts ? flow_resume(flow) : flow_start(flow));
    YOKE_TRY(forecast_open(flow, job->settings.alpha, &job->forecast));
    if (job->restarts)
        YOKE_TRY(forecast_restore(&job->forecast));
    if (job->compares)
        YOKE_TRY(comparison_open(flow, job->settings.alpha, &job->comparison));
    YOKE_TRY(report_create(flow, &job->report));
    YOKE_TRY(report_totals(&job->report, &job->first));
    job->last = job->first;
    job->most_energy = job->first.kinetic_energy;
    stopping_defer(true);
    YOKE_TRY(agree(job, job->is_first_rank ? open_output(job) : YOKE_OK));
    YOKE_TRY(snapshots_open(flow, &job->snapshots));
    if (job->restarts || job->flow_case.output.interval == 0)
        return YOKE_OK;
    return report_write_fields(&job->report, job->output);
}

static yoke_status read_inputs(struct job *job)
{
    YOKE_TRY(flow_case_read(job->case_path, &job->flow_case));
    if (job->compares && (job->restarts || !job->flow_case.forecast.model))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "--compare needs %s",
                         job->restarts ? "a run from the start, without --restart"
                                       : "a case with a [forecast] model");
    job->checkpoint = format_path("%s/checkpoint.yoke", job->flow_case.output.directory);
    return job->is_first_rank ? flow_case_make_mesh(&job->flow_case, &job->mesh) : YOKE_OK;
}

static yoke_status run_job(struct job *job)
{
    static const yoke_mesh no_mesh;
    YOKE_TRY(agree(job, job->mesh ? YOKE_OK : read_inputs(job)));
    YOKE_TRY(flow_create(&job->flow, &job->flow_case, job->mesh ? job->mesh : &no_mesh, job->settings.alpha));
    const int64_t limited = job->flow.velocity_fit.limited_cells > job->flow.temperature_fit.limited_cells
                                ? job->flow.velocity_fit.limited_cells
                                : job->flow.temperature_fit.limited_cells;
    if (limited > 0)
        fprintf(stderr,
                "yoke: %" PRId64 " cells are too flat for exact diffusion to be stable, so it is less "
                "accurate there; use prisms or hexahedra for thin layers\n",
                limited);
    YOKE_TRY(start(job));
    YOKE_TRY(step_to_end(job));
    YOKE_TRY(report_sample(&job->report));
    YOKE_TRY(agree(job, job->is_first_rank ? close_output(job) : YOKE_OK));
    return job->mesh ? print_outcome(job) : YOKE_OK;
}

/* A process on its own reads first: a small mesh is stepped by one core, which idle workers would only slow.
 */
static yoke_status start_runtime(struct job *job)
{
    int ranks;
    yoke_launcher_rank(&ranks);
    job->is_first_rank = true;
    if (ranks == 1)
        YOKE_TRY(read_inputs(job));
    if (job->mesh && job->mesh->cells < SMALL_MESH_CELLS && job->settings.cores == 0)
        job->settings.cores = 1;
    return run_settings_start(&job->settings, &job->flow.algebra.runtime);
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct job job = {.checkpoint_time = NAN};
    struct algebra *algebra = &job.flow.algebra;
    run_settings_init(&job.settings);
    job.settings.join_launcher = true;
    const struct command_option options[] = {
        {"restart", .help = "go on from the checkpoint in the output folder", .flag = &job.restarts},
        {"compare", .help = "judge the case's model against a run that solves every step",
         .flag = &job.compares},
        {"profile", .help = "time SpMV, AXPY and dot, by waiting for each", .flag = &algebra->profiles},
        {0}};
    YOKE_TRY(parse_arguments(command, argc, argv,
                             (const struct command_option *[]){options, job.settings.options, NULL},
                             &job.case_path, 1));
    /* The set-up's passing arrays then go back to the system, and leave no holes among the lasting ones. */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    job.started_at = clock_seconds();
    yoke_status status = start_runtime(&job);
    if (status == YOKE_OK && (status = yoke_runtime_begin(algebra->runtime)) == YOKE_OK) {
        job.is_first_rank = yoke_runtime_rank(algebra->runtime, NULL) == 0;
        status = run_job(&job);
        status = output_close(job.output, status);
        if (status != YOKE_OK && *job.earlier.text)
            status = YOKE_FAIL(status, "%s\nthe earlier results are in %s, until a run reaches its end",
                               yoke_error_message(), job.earlier.text);
        yoke_runtime_end(algebra->runtime);
    }
    comparison_close(&job.comparison);
    forecast_close(&job.forecast);
    algebra_free(algebra);
    yoke_mesh_free(job.mesh);
    flow_case_free(&job.flow_case);
    return run_settings_stop_ranks(algebra->runtime, status);
}

const struct command flow_command = {
    .name = "flow",
    .operands = "CASE.ini",
    .summary = "Simulate an incompressible flow, with heat if wanted.",
    .example = "yoke flow examples/flow/cavity.ini",
    .run = run,
};
