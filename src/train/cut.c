/* Cuts a rank's samples into pieces for its workers. */
#include "cut.h"

#include "src/runtime/devices.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A task should take some 100 us or more. */
#define MIN_BLOCK_MULTIPLY_ADDS 2e6
#define MAX_FORWARD_BLOCKS 4096
/* Each block of a step costs a pass over the parameters, so blocks are pairs of samples once there are enough
 * to keep BUSY_CORES at work. */
#define BUSY_CORES 16
/* On small frames that pass would outweigh a pair's own work. */
#define MIN_PARAMETER_USES 128
#define MAX_LEARNING_BLOCKS 128
#define MAX_GRADIENT_FLOATS (1 << 28)

static int64_t worthwhile_blocks(const struct sizing *sizing, int64_t samples)
{
    return divide_up(samples, (int64_t)ceil(MIN_BLOCK_MULTIPLY_ADDS / sizing->multiply_adds));
}

int64_t forward_blocks(const struct sizing *sizing, int64_t samples)
{
    return smaller(worthwhile_blocks(sizing, samples), MAX_FORWARD_BLOCKS);
}

int64_t learning_blocks(const struct sizing *sizing, int64_t samples, int64_t batch)
{
    const int64_t wanted = batch < 2 * BUSY_CORES ? samples : divide_up(samples, 2);
    const int64_t affordable = larger(1, MAX_GRADIENT_FLOATS / sizing->sized.stack.parameters);
    const double uses_a_sample = sizing->multiply_adds / (double)sizing->sized.stack.parameters;
    const int64_t repaid = divide_up(samples, (int64_t)ceil(MIN_PARAMETER_USES / uses_a_sample));
    return smaller(smaller(wanted, worthwhile_blocks(sizing, samples)),
                   smaller(smaller(affordable, repaid), MAX_LEARNING_BLOCKS));
}

void cut_begin(struct cut *cut, yoke_network *network, struct sizing *sizing)
{
    *cut = (struct cut){.network = network,
                        .where = network->where,
                        .job = {.crew = &network->crew, .sized = &sizing->sized}};
}

static yoke_status need_split(const yoke_network *network, struct sizing *sizing, enum work work)
{
    if (sizing->splits[work])
        return YOKE_OK;
    static const char *const names[WORKS] = {"forward", "learn", "pipeline"};
    const yoke_split_options options = {.fix_alpha = network->options.fix_alpha,
                                        .alpha = network->options.alpha,
                                        .where = network->where,
                                        .cpu_max_items = work == PIPELINE_WORK,
                                        .device_max_items = work == PIPELINE_WORK};
    char name[128];
    snprintf(name, sizeof name, "conv-%s-%08" PRIx32 "-%" PRId64 "x%" PRId64 "-%s", names[work],
             (uint32_t)layers_fingerprint(network->layers + sizing->layers.first, (int)sizing->layers.count),
             sizing->height, sizing->width, network->report.cpu_kernels);
    return yoke_split_create(name, &options, &sizing->splits[work]);
}

static yoke_status reserve_pieces(yoke_network *network, int64_t count)
{
    if (count <= network->piece_capacity)
        return YOKE_OK;
    free(network->pieces);
    network->pieces = calloc(count, sizeof *network->pieces);
    network->piece_capacity = network->pieces ? count : 0;
    return network->pieces ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the pieces of a batch");
}

yoke_status cut_plan(struct cut *cut, struct sizing *sizing, enum work work, struct range samples,
                     int64_t blocks)
{
    yoke_network *network = cut->network;
    const bool has_split = network->accelerators > 0 && !cut->is_confined,
               in_blocks = !has_split || work == PIPELINE_WORK;
    int64_t count = blocks;
    if (has_split) {
        YOKE_TRY(need_split(network, sizing, work));
        cut->split = sizing->splits[work];
        YOKE_TRY(yoke_split_plan(cut->split, in_blocks ? blocks : samples.count, &cut->chunks, &count));
    }
    YOKE_TRY(reserve_pieces(network, count));
    cut->pieces = network->pieces;
    cut->count = count;
    for (int64_t i = 0; i < count; i++) {
        struct range range = in_blocks ? even_part(samples.count, i, count)
                                       : (struct range){cut->chunks[i].first, cut->chunks[i].count};
        range.first += samples.first;
        cut->pieces[i] = (struct piece){&cut->job, range, .worker = -1, .place = NO_PLACE};
    }
    return YOKE_OK;
}

void cut_confine(struct cut *cut, uint32_t where)
{
    yoke_split_finish(cut->split);
    cut->split = NULL;
    cut->where = where;
    cut->is_confined = true;
}

struct starpu_task *cut_task(struct cut *cut, int64_t index, struct starpu_codelet *codelet)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->name = codelet->name; /* for traces, in place of its model's */
    task->cl_arg = &cut->pieces[index];
    task->where = (int32_t)(cut->where & ~(codelet->cpu_funcs[0] ? 0 : STARPU_CPU));
    if (cut->split)
        yoke_split_tag(cut->split, &cut->chunks[index], task);
    return task;
}

void cut_submit(struct cut *cut, struct starpu_task *task)
{
    failure_record(&cut->job.failure, runtime_submit(cut->network->runtime, task));
}

yoke_status cut_finish(struct cut *cut)
{
    yoke_network_report *report = &cut->network->report;
    runtime_await(cut->network->runtime);
    yoke_split_finish(cut->split);
    *report = (yoke_network_report){.cpu_kernels = report->cpu_kernels};
    int64_t samples = 0;
    for (const struct piece *piece = cut->pieces; piece < cut->pieces + cut->count; piece++)
        if (piece->worker >= 0) {
            report->samples[worker_device(piece->worker)] += piece->samples.count;
            samples += piece->samples.count;
        }
    report->alpha = samples ? (double)report->samples[YOKE_CPU] / (double)samples : NAN;
    return failure_report(&cut->job.failure);
}
