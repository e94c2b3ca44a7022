/* The life cycle of a matrix: its import, its halo, and new values. */
#include "matrix.h"

#include "matrix_spaces.h"

#include <stdlib.h>

static yoke_status plan_halo(yoke_matrix *matrix, const struct csr *csr)
{
    struct halo *halo = &matrix->halo;
    const yoke_space *columns = matrix->column_space;
    YOKE_TRY(gather_create(csr->engine, csr->column_ranges, csr->ghosts, csr->ghost_count, &halo->gather));
    halo->received.count = csr->ghost_count + 1;
    YOKE_TRY(ALLOCATE(halo->received.host, csr->ghost_count));
    YOKE_TRY(ALLOCATE(halo->sent, halo->gather.send_count));
    YOKE_TRY(ALLOCATE(halo->source_blocks, columns->block_count));
    bool is_source[MAX_BLOCKS] = {0};
    for (int64_t i = 0; i < halo->gather.send_count; i++)
        is_source[space_block_of(columns, halo->gather.sources[i])] = true;
    for (int b = 0; b < columns->block_count; b++)
        if (is_source[b])
            halo->source_blocks[halo->source_count++] = b;
    return YOKE_OK;
}

/* An accelerator that holds everything fetches the matrix while the host goes on with the set-up. */
static yoke_status send_ahead(yoke_matrix *matrix)
{
    const yoke_space *space = matrix->row_space;
    for (int b = 0; space->balance->is_batched && !space->is_small && b < space->block_count; b++) {
        struct uses uses;
        uses.count = 0;
        if (matrix->values->blocks[b].count == 0)
            continue;
        uses_add(&uses, &matrix->blocks[b].structure, STARPU_R);
        uses_add(&uses, &matrix->values->blocks[b], STARPU_R);
        if (uses_bytes(&uses) <= space->engine->device_bytes)
            YOKE_TRY(batch_add(space->engine, "fetch_matrix", NULL, NULL, 0, &uses));
    }
    batch_flush(space->engine);
    return YOKE_OK;
}

static yoke_status start_matrix(const struct csr *csr, yoke_space *rows, yoke_space *columns,
                                const yoke_matrix_options *options, yoke_matrix **created)
{
    struct comm *comm = csr->engine->comm;
    yoke_matrix *matrix = *created = calloc(1, sizeof *matrix);
    if (!matrix)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a matrix");
    matrix->row_space = space_hold(rows);
    matrix->column_space = space_hold(columns);
    matrix->options = *options;
    if (!(matrix->blocks = calloc(rows->block_count + 1, sizeof *matrix->blocks)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a matrix");
    double nonzeros = (double)csr_entries(csr);
    YOKE_TRY(comm_reduce(comm, &nonzeros, 1, YOKE_SUM));
    matrix->nonzeros = (int64_t)nonzeros;
    matrix->rows = csr->row_ranges[comm->size];
    matrix->columns = csr->column_ranges[comm->size];
    return plan_halo(matrix, csr);
}

yoke_status matrix_create(struct csr *csr, yoke_space *rows, yoke_space *columns,
                          const yoke_matrix_options *options, bool single, yoke_matrix **created)
{
    YOKE_TRY(csr_tidy_ghosts(csr));
    YOKE_TRY(start_matrix(csr, rows, columns, options, created));
    YOKE_TRY(matrix_lay_out(*created, csr, single));
    return send_ahead(*created);
}

yoke_status matrix_copy_as_floats(const yoke_matrix *matrix, const struct csr *csr, yoke_matrix **copy)
{
    YOKE_TRY(start_matrix(csr, matrix->row_space, matrix->column_space, &matrix->options, copy));
    YOKE_TRY(matrix_lay_out_like(*copy, matrix));
    return send_ahead(*copy);
}

void yoke_matrix_destroy(yoke_matrix *matrix)
{
    if (!matrix)
        return;
    struct engine *engine = matrix->row_space->engine;
    buffer_retire(engine, &matrix->halo.received);
    for (int b = 0; matrix->blocks && b < matrix->row_space->block_count; b++) {
        buffer_retire(engine, &matrix->blocks[b].structure);
        host_release(matrix->blocks[b].structure.host);
        host_release(matrix->blocks[b].parts);
    }
    free(matrix->blocks);
    vector_free(matrix->values);
    gather_free(&matrix->halo.gather);
    host_release(matrix->halo.received.host);
    host_release(matrix->halo.sent);
    host_release(matrix->halo.source_blocks);
    space_drop(matrix->entry_space);
    space_drop(matrix->row_space);
    space_drop(matrix->column_space);
    free(matrix);
}

yoke_status matrix_import(struct engine *engine, const yoke_csr *given, const yoke_matrix_options *options,
                          struct csr *host, yoke_matrix **matrix)
{
    if ((unsigned)options->format > YOKE_FORMAT_SELL)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%d is no yoke_format", (int)options->format);
    SCOPED_CSR csr = {0};
    __attribute__((cleanup(drop_spaces))) struct spaces spaces = {0};
    const yoke_space *columns = options->column_space;
    YOKE_TRY(csr_import(engine, given, columns ? columns->numbering.caller_ranges : NULL, &csr));
    YOKE_TRY(find_spaces(&csr, options, &spaces, host));
    if (!host->starts)
        YOKE_TRY(csr_renumber(&csr, &spaces.rows->numbering, &spaces.columns->numbering, host));
    csr_free(&csr);
    return matrix_create(host, spaces.rows, spaces.columns, options, false, matrix);
}

yoke_status yoke_matrix_create(yoke_runtime *runtime, const yoke_csr *csr, const yoke_matrix_options *options,
                               yoke_matrix **matrix)
{
    struct engine *engine;
    *matrix = NULL;
    YOKE_TRY(engine_enter(runtime, &engine));
    SCOPED_CSR host = {0};
    const yoke_status status = engine_leave(
        engine, matrix_import(engine, csr, options ? options : &(yoke_matrix_options){0}, &host, matrix));
    if (status != YOKE_OK) {
        yoke_matrix_destroy(*matrix);
        *matrix = NULL;
    }
    return status;
}

static yoke_status import_on_same_spaces(const yoke_matrix *matrix, const yoke_csr *given, struct csr *host,
                                         yoke_matrix **twin)
{
    yoke_matrix_options options = matrix->options;
    options.row_space = matrix->row_space;
    options.column_space = matrix->column_space;
    return matrix_import(matrix->row_space->engine, given, &options, host, twin);
}

static void swap_matrices(yoke_matrix *a, yoke_matrix *b)
{
    yoke_matrix kept;
    memcpy(&kept, a, sizeof kept);
    memcpy(a, b, sizeof kept);
    memcpy(b, &kept, sizeof kept);
}

yoke_status matrix_reimport(yoke_matrix *matrix, const yoke_csr *given, struct csr *host)
{
    if (matrix->entry_space)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "this matrix's values are a vector: set that instead");
    yoke_matrix *other = NULL;
    yoke_status status = import_on_same_spaces(matrix, given, host, &other);
    if (status == YOKE_OK) /* another rank may have failed since the last message */
        status = comm_check(matrix->row_space->engine->comm);
    if (status == YOKE_OK)
        swap_matrices(matrix, other);
    yoke_matrix_destroy(other);
    return status;
}

yoke_status yoke_matrix_update(yoke_matrix *matrix, const yoke_csr *csr)
{
    struct engine *engine;
    YOKE_TRY(engine_enter(matrix->row_space->engine->runtime, &engine));
    SCOPED_CSR host = {0};
    const yoke_status status = matrix_reimport(matrix, csr, &host);
    matrix->is_changed |= status == YOKE_OK;
    return engine_leave(engine, status);
}

/* Gives the twin the space of its entries, from where each one's number has landed. */
static yoke_status find_entry_space(yoke_matrix *twin, const int64_t *ranges)
{
    struct engine *engine = twin->row_space->engine;
    YOKE_TRY(space_create(engine, twin->row_space, NULL, &twin->entry_space));
    yoke_space *space = twin->entry_space;
    space->is_small = twin->row_space->is_small;
    space->block_count = twin->row_space->block_count;
    for (int b = 0; b < space->block_count; b++)
        space->count = space->block_starts[b + 1] = space->block_starts[b] + twin->values->blocks[b].count;
    twin->values->space = space;
    twin->values->is_borrowed = twin->is_changed = true;
    int64_t *origins;
    YOKE_TRY(ALLOCATE(origins, space->count));
    for (int64_t i = 0; i < space->count; i++)
        origins[i] = (int64_t)twin->values->host[i] - 1;
    return numbering_create(engine, ranges, origins, space->count, &space->numbering);
}

/* Lays out a twin whose values are the entries' own numbers, from 1, so that no two slices share them. */
static yoke_status make_twin(const yoke_matrix *matrix, const yoke_csr *given, yoke_matrix **twin)
{
    struct engine *engine = matrix->row_space->engine;
    SCOPED_CSR host = {0};
    SCOPED int64_t *ranges = NULL;
    YOKE_TRY(csr_import(engine, given, matrix->column_space->numbering.caller_ranges, &host));
    const int64_t count = csr_entries(&host);
    csr_free(&host);
    YOKE_TRY(ranges_from_counts(engine->comm, count, &ranges));
    double *numbers;
    YOKE_TRY(ALLOCATE(numbers, count));
    for (int64_t k = 0; k < count; k++)
        numbers[k] = (double)(ranges[engine->comm->rank] + k + 1);
    yoke_csr numbered = *given;
    numbered.values = numbers;
    const yoke_status status = import_on_same_spaces(matrix, &numbered, &host, twin);
    host_release(numbers);
    csr_free(&host);
    YOKE_TRY(status);
    if (ranges[engine->comm->size] != (*twin)->nonzeros)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the arrays repeat an entry, so their values cannot be a vector");
    YOKE_TRY(find_entry_space(*twin, ranges));
    return vector_import((*twin)->values, given->values);
}

yoke_status yoke_matrix_values(yoke_matrix *matrix, const yoke_csr *csr, yoke_vector **values)
{
    *values = matrix->values;
    if (matrix->entry_space)
        return YOKE_OK;
    struct engine *engine;
    YOKE_TRY(engine_enter(matrix->row_space->engine->runtime, &engine));
    yoke_matrix *twin = NULL;
    const yoke_format format = matrix->options.format;
    if (format != YOKE_FORMAT_SELL) /* kernels write padding too, so it must be asked for */
        matrix->options.format = YOKE_FORMAT_CSR;
    const yoke_status status = engine_leave(engine, make_twin(matrix, csr, &twin));
    if (status == YOKE_OK && twin)
        swap_matrices(matrix, twin);
    else
        matrix->options.format = format;
    yoke_matrix_destroy(twin);
    *values = status == YOKE_OK ? matrix->values : NULL;
    return status;
}

yoke_space *yoke_matrix_row_space(const yoke_matrix *matrix)
{
    return matrix->row_space;
}

yoke_space *yoke_matrix_column_space(const yoke_matrix *matrix)
{
    return matrix->column_space;
}

yoke_matrix_info yoke_matrix_get_info(const yoke_matrix *matrix)
{
    const yoke_space *space = matrix->row_space;
    const yoke_split *split = space->balance->split;
    yoke_matrix_info info = {matrix->rows, matrix->columns, matrix->nonzeros, .blocks = space->block_count,
                             .alpha = split && !space->is_small ? yoke_split_alpha(split) : 1};
    for (int b = 0; b < space->block_count; b++)
        info.stored_bytes +=
            (matrix->blocks[b].structure.count + matrix->values->blocks[b].count) * (int64_t)sizeof(double);
    for (int device = 0; device < YOKE_DEVICE_KINDS; device++)
        info.block_runs[device] = matrix->runs[device];
    return info;
}

yoke_status yoke_halo_create(yoke_space *space, const int64_t *indices, int64_t count, yoke_matrix **halo)
{
    SCOPED int64_t *starts = NULL;
    SCOPED double *ones = NULL;
    yoke_status status = ALLOCATE(starts, larger(count, 0));
    status = status == YOKE_OK ? ALLOCATE(ones, larger(count, 0)) : status;
    YOKE_TRY(yoke_runtime_agree(space->engine->runtime, status));
    for (int64_t i = 0; status == YOKE_OK && i <= count; i++) {
        starts[i] = i;
        ones[i] = 1;
    }
    const int64_t columns = space->numbering.caller_ranges[space->engine->comm->size];
    const yoke_csr csr = {count, columns, starts, indices, ones, .wide_indices = true};
    return yoke_matrix_create(space->engine->runtime, &csr, &(yoke_matrix_options){.column_space = space},
                              halo);
}
