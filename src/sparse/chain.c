/* Collects a chain of operations, for as long as no row needs another row's new value. */
#include "chain.h"

#include <stdlib.h>

struct chain {
    yoke_space *space;
    int count, buffers; /* the second bounds those of one task */
    struct link links[MAX_CHAINED_JOBS];
};

static yoke_status submit(struct chain *chain)
{
    const int count = chain->count;
    chain->count = chain->buffers = 0;
    return count > 0 ? run_links(chain->links, count, chain->space) : YOKE_OK;
}

void chain_flush(struct engine *engine)
{
    if (engine->chain && engine->chain->count > 0)
        failure_record(&engine->context.failure, submit(engine->chain));
}

static bool writes_x_of(const struct link *writer, const struct link *reader)
{
    for (int j = 0; reader->operands.matrix && writer->kernel->access[j]; j++)
        if (writer->kernel->access[j] != 'r' && writer->operands.vectors[j] == reader->operands.x)
            return true;
    return false;
}

static int most_buffers(const struct link *link)
{
    return ROW_BUFFERS + (link->operands.matrix ? link->operands.matrix->column_space->block_count : 0);
}

static bool may_join(const struct chain *chain, const yoke_space *space, const struct link *link)
{
    for (int i = 0; i < chain->count; i++)
        if (writes_x_of(&chain->links[i], link) || writes_x_of(link, &chain->links[i]))
            return false;
    return chain->space == space && chain->buffers + most_buffers(link) <= MAX_USES;
}

static bool is_exposed(const yoke_vector *vector)
{
    for (int b = 0; b < vector->space->block_count; b++)
        if (vector->blocks[b].is_exposed)
            return true;
    return false;
}

/* The program's own tasks must find the operation submitted. */
static bool uses_exposed_data(const struct link *link)
{
    const yoke_operands *operands = &link->operands;
    bool uses = operands->matrix && (is_exposed(operands->x) || is_exposed(operands->matrix->values));
    for (int j = 0; link->kernel->access[j]; j++)
        uses |= is_exposed(operands->vectors[j]);
    for (int j = 0; j < YOKE_MAX_SCALARS; j++)
        uses |= operands->scalars[j] && operands->scalars[j]->buffer.is_exposed;
    return uses;
}

yoke_status chain_add(yoke_space *space, const struct link *link)
{
    struct engine *engine = space->engine;
    if (!engine->chain && !(engine->chain = calloc(1, sizeof *engine->chain)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a task");
    struct chain *chain = engine->chain;
    if (!may_join(chain, space, link))
        YOKE_TRY(submit(chain));
    chain->space = space;
    chain->buffers += most_buffers(link);
    chain->links[chain->count++] = *link;
    const bool ends = link->operands.result || chain->count == MAX_CHAINED_JOBS || uses_exposed_data(link);
    return ends ? submit(chain) : YOKE_OK;
}
