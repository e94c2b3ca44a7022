/* Vectors and scalars: their memory, and the way in and out of it. */
#include "space.h"

#include <stdlib.h>

#define CLEARED_AT_ONCE (1 << 18) /* a huge page */

yoke_status vector_allocate(yoke_space *space, const int64_t *starts, yoke_vector **created)
{
    yoke_vector *vector = *created = calloc(1, sizeof *vector + space->block_count * sizeof(struct buffer));
    if (!vector)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a vector");
    vector->space = space;
    vector->blocks = (struct buffer *)(vector + 1);
    YOKE_TRY(ALLOCATE(vector->host, starts[space->block_count]));
    for (int b = 0; b < space->block_count; b++)
        vector->blocks[b] =
            (struct buffer){.host = vector->host + starts[b], .count = starts[b + 1] - starts[b]};
    return YOKE_OK;
}

void vector_free(yoke_vector *vector)
{
    if (!vector)
        return;
    for (int b = 0; b < vector->space->block_count; b++)
        buffer_retire(vector->space->engine, &vector->blocks[b]);
    host_release(vector->host);
    free(vector);
}

yoke_status vector_create(yoke_space *space, yoke_vector **vector)
{
    const yoke_status status = vector_allocate(space, space->block_starts, vector);
    if (*vector)
        space_hold(space);
    return status;
}

static yoke_status clear(void *vector, int64_t first, int64_t end)
{
    memset(((yoke_vector *)vector)->host + first, 0, (end - first) * sizeof(double));
    return YOKE_OK;
}

static yoke_status create_zeros(yoke_space *space, yoke_vector **vector)
{
    YOKE_TRY(vector_create(space, vector));
    return yoke_runtime_parallel_ranges(space->engine->runtime, "clear", space->count, CLEARED_AT_ONCE, clear,
                                        *vector);
}

yoke_status yoke_vector_create(yoke_space *space, yoke_vector **vector)
{
    struct engine *engine;
    *vector = NULL;
    YOKE_TRY(engine_enter(space->engine->runtime, &engine));
    const yoke_status status = engine_leave(engine, create_zeros(space, vector));
    if (status == YOKE_OK)
        return YOKE_OK;
    yoke_vector_destroy(*vector);
    *vector = NULL;
    return status;
}

void yoke_vector_destroy(yoke_vector *vector)
{
    if (!vector || vector->is_borrowed)
        return;
    yoke_space *space = vector->space;
    vector_free(vector);
    space_drop(space);
}

yoke_space *yoke_vector_space(const yoke_vector *vector)
{
    return vector->space;
}

static yoke_status move_values(yoke_vector *vector, const double *in, double *out, bool importing)
{
    yoke_space *space = vector->space;
    if (!in && !out && yoke_space_count(space) > 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "an array of values is NULL");
    for (int b = 0; b < space->block_count; b++)
        buffer_acquire(space->engine, &vector->blocks[b], importing ? STARPU_W : STARPU_R);
    const struct gather *gather = &space->numbering.gather;
    const yoke_status status =
        importing ? gather_fetch(gather, in, vector->host) : gather_return(gather, vector->host, out);
    for (int b = 0; b < space->block_count; b++)
        buffer_release(&vector->blocks[b]);
    return status;
}

yoke_status vector_import(yoke_vector *vector, const double *values)
{
    YOKE_TRY(engine_drain(vector->space->engine));
    return move_values(vector, values, NULL, true);
}

yoke_status vector_export(yoke_vector *vector, double *values)
{
    YOKE_TRY(engine_drain(vector->space->engine));
    return move_values(vector, NULL, values, false);
}

yoke_status yoke_vector_set(yoke_vector *vector, const double *values)
{
    struct engine *engine;
    YOKE_TRY(engine_enter(vector->space->engine->runtime, &engine));
    return engine_leave(engine, vector_import(vector, values));
}

yoke_status yoke_vector_get(yoke_vector *vector, double *values)
{
    struct engine *engine;
    YOKE_TRY(engine_enter(vector->space->engine->runtime, &engine));
    return engine_leave(engine, vector_export(vector, values));
}

yoke_block yoke_vector_block(yoke_vector *vector, int block)
{
    const yoke_space *space = vector->space;
    if (block < 0 || block >= space->block_count)
        return (yoke_block){0};
    return (yoke_block){buffer_expose(space->engine, &vector->blocks[block]), vector->blocks[block].count,
                        space->numbering.origins + space->block_starts[block]};
}

yoke_status scalar_create(struct engine *engine, yoke_scalar **scalar)
{
    if (!(*scalar = calloc(1, sizeof **scalar)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a scalar");
    (*scalar)->engine = engine;
    (*scalar)->buffer = (struct buffer){(*scalar)->values, YOKE_MAX_RESULTS, .is_scalar = true};
    return YOKE_OK;
}

yoke_status yoke_scalar_create(yoke_runtime *runtime, yoke_scalar **scalar)
{
    struct engine *engine;
    *scalar = NULL;
    YOKE_TRY(engine_enter(runtime, &engine));
    return engine_leave(engine, scalar_create(engine, scalar));
}

void yoke_scalar_destroy(yoke_scalar *scalar)
{
    if (scalar)
        buffer_retire(scalar->engine, &scalar->buffer);
    free(scalar);
}

void scalar_read(yoke_scalar *scalar, double *values, int count)
{
    buffer_acquire(scalar->engine, &scalar->buffer, STARPU_R);
    memcpy(values, scalar->values, count * sizeof *values);
    buffer_release(&scalar->buffer);
}

static yoke_status begin_with(yoke_scalar *scalar, int count)
{
    if (count < 0 || count > YOKE_MAX_RESULTS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a scalar has %d numbers, not %d", YOKE_MAX_RESULTS, count);
    return yoke_runtime_begin(scalar->engine->runtime);
}

yoke_status yoke_scalar_get(yoke_scalar *scalar, double *values, int count)
{
    YOKE_TRY(begin_with(scalar, count));
    scalar_read(scalar, values, count);
    /* A device's failure reaches every rank as NaN, so only then need they compare notes. */
    bool suspect = false;
    for (int k = 0; k < count; k++)
        suspect |= isnan(values[k]) != 0;
    struct engine *engine;
    yoke_status status = suspect ? engine_enter(scalar->engine->runtime, &engine) : YOKE_OK;
    if (suspect && status == YOKE_OK)
        status = engine_leave(engine, YOKE_OK);
    yoke_runtime_end(scalar->engine->runtime);
    return status;
}

yoke_status yoke_scalar_set(yoke_scalar *scalar, const double *values, int count)
{
    YOKE_TRY(begin_with(scalar, count));
    buffer_acquire(scalar->engine, &scalar->buffer, STARPU_RW);
    memcpy(scalar->values, values, count * sizeof *values);
    buffer_release(&scalar->buffer);
    yoke_runtime_end(scalar->engine->runtime);
    return YOKE_OK;
}

starpu_data_handle_t yoke_scalar_handle(yoke_scalar *scalar)
{
    return buffer_expose(scalar->engine, &scalar->buffer);
}
