/* Finds the spaces of a caller's matrix, and numbers the new ones. */
#include "matrix_spaces.h"

#include <inttypes.h>

static yoke_status find_origins(const int32_t *order, struct range own, const int64_t *earlier,
                                int64_t **origins)
{
    YOKE_TRY(ALLOCATE(*origins, own.count));
    for (int64_t i = 0; i < own.count; i++) {
        const int64_t row = order ? order[i] : i;
        (*origins)[i] = earlier ? earlier[row] : own.first + row;
    }
    return YOKE_OK;
}

/* Numbers the rows of a square matrix for locality, after moving them between ranks if that is wanted. Then
 * it also makes `host`, so that they travel only once. */
static yoke_status number_square(const struct csr *given, const yoke_matrix_options *options,
                                 yoke_space *space, struct csr *host)
{
    struct comm *comm = given->engine->comm;
    SCOPED_NUMBERING parts = {0}, within_parts = {0};
    SCOPED_CSR moved = {0};
    SCOPED int32_t *order = NULL;
    const struct csr *csr = given;
    if (options->partition && comm->size > 1) {
        YOKE_TRY(partition_rows(given, &parts));
        YOKE_TRY(csr_renumber(given, &parts, &parts, &moved));
        csr = &moved;
    }
    struct space_shape shape = {csr->rows, csr->rows, csr_entries(csr), .row_starts = csr->starts};
    if (!options->keep_order) {
        YOKE_TRY(order_rows(csr, false, &order));
        YOKE_TRY(move_interface_last(csr, order, &shape.inner_count));
        shape.order = order;
    }
    const struct range own = own_range(comm, csr->row_ranges);
    int64_t *origins;
    YOKE_TRY(find_origins(order, own, parts.origins, &origins));
    YOKE_TRY(numbering_create(given->engine, given->row_ranges, origins, csr->rows, &space->numbering));
    if (csr == &moved) {
        YOKE_TRY(find_origins(order, own, NULL, &origins));
        YOKE_TRY(numbering_create(given->engine, moved.row_ranges, origins, csr->rows, &within_parts));
        YOKE_TRY(csr_renumber(&moved, &within_parts, &within_parts, host));
    }
    return space_cut(space, shape);
}

static yoke_status number_as_given(const int64_t *ranges, int64_t entries, yoke_space *space)
{
    const int64_t count = own_range(space->engine->comm, ranges).count;
    YOKE_TRY(numbering_create(space->engine, ranges, NULL, count, &space->numbering));
    return space_cut(space, (struct space_shape){count, count, .entries = entries});
}

static yoke_status number_rows(const struct csr *csr, const yoke_matrix_options *options, yoke_space *space)
{
    const yoke_space *columns = options->column_space;
    if (!columns || !options->follow_columns)
        return number_as_given(csr->row_ranges, csr_entries(csr), space);
    YOKE_TRY(follow_columns(csr, &columns->numbering, &space->numbering));
    const int64_t count = own_range(csr->engine->comm, space->numbering.ranges).count;
    YOKE_TRY(space_cut(space, (struct space_shape){count, count, .entries = count}));
    space->is_small |= columns->is_small;
    return YOKE_OK;
}

void drop_spaces(struct spaces *spaces)
{
    space_drop(spaces->rows);
    space_drop(spaces->columns);
}

yoke_status find_spaces(const struct csr *csr, const yoke_matrix_options *options, struct spaces *spaces,
                        struct csr *host)
{
    struct engine *engine = csr->engine;
    const size_t range_bytes = (engine->comm->size + 1) * sizeof(int64_t);
    const bool square = memcmp(csr->row_ranges, csr->column_ranges, range_bytes) == 0;
    if (options->row_space) {
        spaces->rows = space_hold(options->row_space);
        if (yoke_space_count(spaces->rows) != csr->rows)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "the matrix has %" PRId64 " rows here, but its row space has %" PRId64,
                             csr->rows, yoke_space_count(spaces->rows));
    } else {
        YOKE_TRY(space_create(engine, options->column_space, options, &spaces->rows));
        YOKE_TRY(square && !options->column_space ? number_square(csr, options, spaces->rows, host)
                                                  : number_rows(csr, options, spaces->rows));
    }
    if (options->column_space || square) {
        spaces->columns = space_hold(options->column_space ? options->column_space : spaces->rows);
        return YOKE_OK;
    }
    YOKE_TRY(space_create(engine, spaces->rows, options, &spaces->columns));
    return number_as_given(csr->column_ranges, csr_entries(csr), spaces->columns);
}
