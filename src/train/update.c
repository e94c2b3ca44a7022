/* Shares the host's work on the parameters, summing and updating, among the cores. */
#include "trainer.h"

/* A part smaller than this is not worth a task. */
#define MIN_PART_STRIPS 2

int host_parts(const yoke_network *network)
{
    return (int)larger(1, network->cores);
}

int host_cut(const struct host_part *model, const yoke_network *network, struct host_part *parts)
{
    const int64_t strips = divide_up(model->range.count, OPTIMISE_STRIP);
    const int count = (int)larger(1, smaller(host_parts(network), strips / MIN_PART_STRIPS));
    for (int i = 0; i < count; i++) {
        const struct range share = even_part(strips, i, count);
        const int64_t skipped = share.first * OPTIMISE_STRIP;
        parts[i] = *model;
        parts[i].range = (struct range){model->range.first + skipped,
                                        smaller(share.count * OPTIMISE_STRIP, model->range.count - skipped)};
    }
    return count;
}

struct starpu_task *host_task(const yoke_network *network, struct starpu_codelet *codelet,
                              struct host_part *part)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->cl_arg = part;
    task->where = (int32_t)(network->cores > 0 ? STARPU_CPU : network->where);
    return task;
}

yoke_status update_on_host(struct step *step, bool sums, bool *is_finite)
{
    yoke_trainer *trainer = step->trainer;
    yoke_network *network = trainer->network;
    float *gradient = on_host(&trainer->optimiser.gradient);
    if (sums)
        pieces_sum(step->cut.pieces, step->cut.count, (struct range){network->parameters, 1}, gradient);

    struct conv_job job = {.crew = &network->crew, .sized = &step->whole->sized};
    const struct host_part model = {&job,
                                    {0, network->parameters},
                                    step->cut.pieces,
                                    step->cut.count,
                                    .total = sums ? gradient : NULL,
                                    .optimiser = &trainer->optimiser};
    const int count = host_cut(&model, network, trainer->parts);
    for (int i = 0; i < count; i++)
        failure_record(&job.failure, runtime_submit(network->runtime,
                                                    host_task(network, &update_codelet, &trainer->parts[i])));
    runtime_await(network->runtime);
    *is_finite = true;
    for (int i = 0; i < count; i++)
        *is_finite &= trainer->parts[i].is_finite;
    return failure_report(&job.failure);
}
