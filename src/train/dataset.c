/* A data set, and the network's loss on it. */
#include "cut.h"

#include "src/comm/comm.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static struct mirror borrow(const float *values, int64_t floats)
{
    /* With no floats reserved, the buffer is never freed. */
    return (struct mirror){floats, .copies[HOST].values = (void *)values, .is_current[HOST] = true};
}

static yoke_status describe(yoke_dataset *dataset, const float *inputs, const float *targets)
{
    const yoke_network *network = dataset->network;
    const int64_t samples = dataset->samples;
    int64_t height, width;
    YOKE_TRY(yoke_network_output_size(network, dataset->height, dataset->width, &height, &width));
    if (samples < 1 || samples > INT32_MAX)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a data set needs 1 to %d samples, not %" PRId64, INT32_MAX,
                         samples);
    if (!inputs || !targets)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the array of %s is NULL", inputs ? "targets" : "inputs");
    dataset->data.inputs =
        borrow(inputs, samples * network->layers->inputs * dataset->height * dataset->width);
    dataset->data.targets =
        borrow(targets, samples * network->layers[network->depth - 1].outputs * height * width);
    return YOKE_OK;
}

static uint64_t fingerprint_array(const struct mirror *array)
{
    return fingerprint_bytes(0, on_host(array), array->floats * sizeof(float));
}

static yoke_status agree_on_data(yoke_dataset *dataset, yoke_status status, const char *call)
{
    yoke_runtime *runtime = dataset->network->runtime;
    struct claims claims = {call, {{"numbers or sizes of samples", 0}, {"inputs", 0}, {"targets", 0}}};
    if (status == YOKE_OK && runtime_comm(runtime)->size > 1) {
        claims.list[0].fingerprint = FINGERPRINT(0, dataset->samples, dataset->height, dataset->width);
        claims.list[1].fingerprint = fingerprint_array(&dataset->data.inputs);
        claims.list[2].fingerprint = fingerprint_array(&dataset->data.targets);
        dataset->fingerprint = 0;
        for (int i = 0; i < MAX_CLAIMS; i++)
            dataset->fingerprint = fingerprint_add(dataset->fingerprint, claims.list[i].fingerprint);
    }
    return ranks_agree(runtime, status, &claims, NULL);
}

yoke_status yoke_dataset_create(yoke_network *network, const float *inputs, const float *targets,
                                int64_t samples, int64_t height, int64_t width, yoke_dataset **created)
{
    yoke_dataset dataset = {network, .samples = samples, .height = height, .width = width};
    *created = malloc(sizeof dataset);
    yoke_status status = *created ? describe(&dataset, inputs, targets)
                                  : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a data set");
    status = agree_on_data(&dataset, status, __func__);
    if (status == YOKE_OK && *created) {
        **created = dataset;
    } else {
        free(*created);
        *created = NULL;
    }
    return status;
}

yoke_status yoke_dataset_changed(yoke_dataset *dataset)
{
    mirror_written(&dataset->data.inputs, HOST);
    mirror_written(&dataset->data.targets, HOST);
    return agree_on_data(dataset, YOKE_OK, __func__);
}

static yoke_status release_data(struct crew *crew, int id, void *data)
{
    data_release(data, &crew->workers[id]);
    return YOKE_OK;
}

void yoke_dataset_destroy(yoke_dataset *dataset)
{
    if (dataset && yoke_runtime_begin(dataset->network->runtime) == YOKE_OK) {
        on_each_worker(dataset->network, release_data, &dataset->data);
        yoke_runtime_end(dataset->network->runtime);
    }
    free(dataset);
}

/* This rank's part of the mean. */
static yoke_status evaluate_share(yoke_dataset *dataset, const struct comm *comm, double *loss)
{
    yoke_network *network = dataset->network;
    const struct range share = even_part(dataset->samples, comm->rank, comm->size);
    struct sizing *sizing;
    YOKE_TRY(
        sizing_find(network, dataset->height, dataset->width, (struct range){0, network->depth}, &sizing));
    YOKE_TRY(network_fetch_parameters(network));
    struct cut cut;
    cut_begin(&cut, network, sizing);
    cut.job.data = &dataset->data;
    cut.job.compares = true;
    YOKE_TRY(cut_plan(&cut, sizing, FORWARD_WORK, share, forward_blocks(sizing, share.count)));
    for (int64_t i = 0; i < cut.count; i++)
        cut_submit(&cut, cut_task(&cut, i, &evaluate_codelet));
    YOKE_TRY(cut_finish(&cut));
    for (int64_t i = 0; i < cut.count; i++)
        *loss += cut.pieces[i].squared_error / (double)dataset->data.targets.floats;
    return YOKE_OK;
}

static yoke_status evaluate(yoke_dataset *dataset, double *loss)
{
    struct comm *comm = runtime_comm(dataset->network->runtime);
    struct claims claims = {"yoke_dataset_evaluate", {{"data sets", dataset->fingerprint}}};
    YOKE_TRY(network_agree(dataset->network, YOKE_OK, &claims));
    const yoke_status status = evaluate_share(dataset, comm, loss);
    return comm_finish(comm, status == YOKE_OK ? comm_reduce(comm, loss, 1, YOKE_SUM) : status);
}

yoke_status yoke_dataset_evaluate(yoke_dataset *dataset, double *loss)
{
    double mean = 0;
    YOKE_TRY(yoke_runtime_begin(dataset->network->runtime));
    const yoke_status status = evaluate(dataset, &mean);
    yoke_runtime_end(dataset->network->runtime);
    if (loss)
        *loss = status == YOKE_OK ? mean : NAN;
    return status;
}
