/* Turns an operation into a job for each block, with the messages before and the reduction after. */
#include "chain.h"

static enum starpu_data_access_mode mode_of(char access)
{
    return access == 'r' ? STARPU_R : access == 'w' ? STARPU_W : STARPU_RW;
}

static void add_product(const yoke_operands *operands, int index, struct row_job *job, struct uses *uses)
{
    yoke_matrix *matrix = operands->matrix;
    struct matrix_block *block = &matrix->blocks[index];
    struct buffer *values = &matrix->values->blocks[index];
    job->product = (struct block_product){.layout = block->layout,
                                          .structure = (const char *)block->structure.host,
                                          .values = values->host,
                                          .x = operands->x->host,
                                          .halo = block->needs_halo ? matrix->halo.received.host : NULL,
                                          .part_count = block->part_count,
                                          .parts = block->parts,
                                          .runs = matrix->runs};
    for (int i = 0; i < block->part_count; i++)
        uses_add(uses, &operands->x->blocks[block->parts[i].block], STARPU_R);
    job->buffers[STRUCTURE_BUFFER] = uses_add(uses, &block->structure, STARPU_R);
    if (values->count > 0)
        job->buffers[VALUES_BUFFER] = uses_add(uses, values, STARPU_R);
    if (block->needs_halo)
        job->buffers[HALO_BUFFER] = uses_add(uses, &matrix->halo.received, STARPU_R);
}

static struct row_job make_job(const struct link *link, yoke_space *space, int block, struct uses *uses)
{
    const yoke_kernel *kernel = link->kernel;
    const yoke_operands *operands = &link->operands;
    struct row_job job = {.context = &space->engine->context,
                          .kernel = kernel,
                          .rows = space->block_starts[block + 1] - space->block_starts[block]};
    memcpy(job.constants, operands->constants, sizeof job.constants);
    memset(job.buffers, NO_BUFFER, sizeof job.buffers);
    if (operands->matrix)
        add_product(operands, block, &job, uses);
    for (int j = 0; kernel->access[j]; j++) {
        struct buffer *buffer = &operands->vectors[j]->blocks[block];
        job.vectors[j] = buffer->host;
        job.buffers[FIRST_VECTOR + j] = uses_add(uses, buffer, mode_of(kernel->access[j]));
    }
    for (int j = 0; j < YOKE_MAX_SCALARS; j++)
        if (operands->scalars[j]) {
            job.scalars[j] = operands->scalars[j]->values;
            job.buffers[FIRST_SCALAR + j] = uses_add(uses, &operands->scalars[j]->buffer, STARPU_R);
        }
    if (kernel->results > 0) {
        struct buffer *results = &space->strip_results[kernel->results - 1]->blocks[block];
        job.results = results->host;
        job.buffers[RESULTS_BUFFER] = uses_add(uses, results, STARPU_W);
    }
    return job;
}

static yoke_status run_block(const struct link *links, int count, yoke_space *space, int block)
{
    struct uses uses;
    uses.count = 0;
    struct row_job jobs[MAX_CHAINED_JOBS];
    const char *name = links->kernel->name;
    for (int i = 0; i < count; i++) {
        jobs[i] = make_job(&links[i], space, block, &uses);
        jobs[i].followers = count - 1 - i;
        name = links[i].kernel == links->kernel ? name : "sparse_batch";
    }
    return space_run(space, block, name, &rows_codelet, jobs, count * sizeof *jobs, &uses);
}

static yoke_status reserve_strip_results(yoke_space *space, int count)
{
    yoke_vector **results = &space->strip_results[count - 1];
    if (*results && (*results)->host)
        return YOKE_OK;
    vector_free(*results);
    int64_t starts[MAX_BLOCKS + 1] = {0};
    for (int b = 0; b < space->block_count; b++)
        starts[b + 1] =
            starts[b] + count * divide_up(space->block_starts[b + 1] - space->block_starts[b], STRIP_ROWS);
    return vector_allocate(space, starts, results);
}

static yoke_status reduce(const yoke_kernel *kernel, yoke_space *space, yoke_scalar *result)
{
    yoke_vector *results = space->strip_results[kernel->results - 1];
    struct uses uses;
    uses.count = 0;
    struct total_job job = {&space->engine->context, kernel, 0, results->host, result->values};
    for (int b = 0; b < space->block_count; b++) {
        job.strips += results->blocks[b].count / kernel->results;
        if (results->blocks[b].count > 0)
            uses_add(&uses, &results->blocks[b], STARPU_R);
    }
    uses_add(&uses, &result->buffer, STARPU_W);
    return space_run(space, NO_BLOCK, "total", &total_codelet, &job, sizeof job, &uses);
}

yoke_status run_links(const struct link *links, int count, yoke_space *space)
{
    for (int i = 0; i < count; i++)
        if (links[i].kernel->results > 0)
            YOKE_TRY(reserve_strip_results(space, links[i].kernel->results));
    for (int block = 0; block < space->block_count; block++)
        if (space->block_starts[block + 1] > space->block_starts[block])
            YOKE_TRY(run_block(links, count, space, block));
    const struct link *last = &links[count - 1];
    return last->kernel->results > 0 && last->operands.result
               ? reduce(last->kernel, space, last->operands.result)
               : YOKE_OK;
}

static void spoil(struct engine *engine, yoke_scalar *result)
{
    buffer_acquire(engine, &result->buffer, STARPU_W);
    for (int k = 0; k < YOKE_MAX_RESULTS; k++)
        result->values[k] = NAN;
    buffer_release(&result->buffer);
}

/* Among several ranks, one that fails here still sends its messages, with NaN for its share of a result. */
yoke_status apply(const yoke_kernel *kernel, const yoke_operands *operands)
{
    yoke_matrix *matrix = operands->matrix;
    yoke_space *space = matrix ? matrix->row_space : operands->vectors[0]->space;
    struct engine *engine = space->engine;
    const struct link link = {kernel, *operands};
    if (space_takes_chains(space))
        return chain_add(space, &link);
    if (matrix)
        transfer_halo(engine, &matrix->halo, operands->x->host, operands->x->blocks,
                      space->is_small || matrix->options.no_overlap);
    const yoke_status status = run_links(&link, 1, space);
    if (engine->comm->size == 1)
        return status;
    failure_record(&engine->context.failure, status);
    if (kernel->results == 0 || !operands->result)
        return YOKE_OK;
    if (status != YOKE_OK)
        spoil(engine, operands->result);
    transfer_reduction(engine, &operands->result->buffer, kernel, space->is_small);
    return YOKE_OK;
}

static yoke_status check_operands(const yoke_kernel *kernel, const yoke_operands *operands)
{
    const size_t count = strlen(kernel->access);
    const yoke_matrix *matrix = operands->matrix;
    if (count > YOKE_MAX_VECTORS || strspn(kernel->access, "rwu") != count || (count == 0 && !matrix) ||
        kernel->results > YOKE_MAX_RESULTS)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "a kernel has 1 to %d vectors, each r, w or u, and up to %d results",
                         YOKE_MAX_VECTORS, YOKE_MAX_RESULTS);
    if (matrix && (!operands->x || operands->x->space != matrix->column_space))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "x is not a vector of the matrix's column space");
    for (size_t j = 0; j < count; j++) {
        const yoke_vector *vector = operands->vectors[j];
        if (!vector)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "vector %zu is missing", j);
        if (vector->space != (matrix ? matrix->row_space : operands->vectors[0]->space))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "vector %zu is not in the space of %s", j,
                             matrix ? "the matrix's rows" : "vector 0");
        if (matrix && vector == operands->x && kernel->access[j] != 'r')
            return YOKE_FAIL(YOKE_ERROR_INPUT, "a product cannot overwrite its own x");
    }
    return YOKE_OK;
}

yoke_status yoke_apply(const yoke_kernel *kernel, const yoke_operands *operands)
{
    const yoke_status checked = check_operands(kernel, operands);
    if (checked != YOKE_OK)
        return YOKE_FAIL(checked, "%s: %s", kernel->name, yoke_error_message());
    yoke_runtime *runtime = (operands->matrix ? operands->x : operands->vectors[0])->space->engine->runtime;
    YOKE_TRY(yoke_runtime_begin(runtime));
    const yoke_status status = apply(kernel, operands);
    yoke_runtime_end(runtime);
    return status;
}
