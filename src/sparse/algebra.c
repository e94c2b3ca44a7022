/* The product and the transpose of host matrices, across ranks. */
#include "builder.h"

#define SCOPED_GATHER __attribute__((cleanup(gather_free))) struct gather
#define SCOPED_ROWS __attribute__((cleanup(rows_free))) struct rows

/* Rows on their way between ranks. */
struct rows {
    int64_t count;
    int64_t *starts, *global_columns;
    double *values;
    int32_t *columns; /* as the receiver numbers them */
};

static void rows_free(struct rows *rows)
{
    host_release(rows->starts);
    host_release(rows->global_columns);
    host_release(rows->values);
    host_release(rows->columns);
}

/* Turns the lengths in starts[1 ..] into starts, and makes room for the entries. */
static yoke_status rows_allocate_entries(struct rows *rows)
{
    rows->starts[0] = 0;
    for (int64_t i = 0; i < rows->count; i++)
        rows->starts[i + 1] += rows->starts[i];
    YOKE_TRY(ALLOCATE(rows->global_columns, rows->starts[rows->count]));
    YOKE_TRY(ALLOCATE(rows->columns, rows->starts[rows->count]));
    return ALLOCATE(rows->values, rows->starts[rows->count]);
}

/* Sends the listed rows of `from`, rank by rank, and gives the columns that arrive their numbers in `to`. */
static yoke_status swap_rows(const struct csr *from, const int32_t *list, int64_t first_listed,
                             const int64_t *out_starts, const int64_t *in_starts, struct csr *to,
                             struct rows *in)
{
    struct comm *comm = from->engine->comm;
    SCOPED_ROWS out = {.count = out_starts[comm->size]};
    in->count = in_starts[comm->size];
    YOKE_TRY(ALLOCATE(out.starts, out.count));
    YOKE_TRY(ALLOCATE(in->starts, in->count));
    for (int64_t i = 0; i < out.count; i++)
        out.starts[i + 1] = from->starts[first_listed + list[i] + 1] - from->starts[first_listed + list[i]];
    YOKE_TRY(comm_all_to_all(comm, sizeof(int64_t), out.starts + 1, out_starts, in->starts + 1, in_starts));
    YOKE_TRY(rows_allocate_entries(&out));
    YOKE_TRY(rows_allocate_entries(in));
    for (int64_t i = 0; i < out.count; i++)
        for (int64_t e = out.starts[i], k = from->starts[first_listed + list[i]]; e < out.starts[i + 1];
             e++, k++) {
            out.global_columns[e] = csr_global_column(from, from->columns[k]);
            out.values[e] = from->values[k];
        }

    SCOPED int64_t *sent = NULL;
    YOKE_TRY(ALLOCATE(sent, 2 * comm->size + 1));
    int64_t *received = sent + comm->size + 1;
    for (int rank = 0; rank <= comm->size; rank++) {
        sent[rank] = out.starts[out_starts[rank]];
        received[rank] = in->starts[in_starts[rank]];
    }
    YOKE_TRY(comm_all_to_all(comm, sizeof(int64_t), out.global_columns, sent, in->global_columns, received));
    YOKE_TRY(comm_all_to_all(comm, sizeof(double), out.values, sent, in->values, received));
    return csr_localise(to, in->global_columns, in->starts[in->count], in->columns);
}

struct factors {
    const struct csr *a, *b;
    const struct rows *fetched; /* B's rows for A's ghosts */
    const int32_t *fetched_row; /* by ghost */
    int64_t max_entries;
    bool sorted;
};

struct row {
    const int32_t *columns;
    const double *values;
    int64_t count;
};

static inline struct row row_of_b(const struct factors *factors, int32_t index)
{
    const struct csr *b = factors->b;
    if (index < b->rows && b->is_map)
        return (struct row){b->columns + index, b->values, 1};
    if (index < b->rows)
        return (struct row){b->columns + b->starts[index], b->values + b->starts[index],
                            b->starts[index + 1] - b->starts[index]};
    const struct rows *fetched = factors->fetched;
    const int64_t *start = &fetched->starts[factors->fetched_row[index - b->rows]];
    return (struct row){fetched->columns + *start, fetched->values + *start, start[1] - *start};
}

/* B's rows come in no order that the hardware could foresee. */
static inline __attribute__((always_inline)) void fetch_ahead(const struct factors *factors, int64_t entry)
{
    const struct csr *a = factors->a, *b = factors->b;
    if (entry + 32 >= csr_entries(a) || a->columns[entry + 32] >= b->rows ||
        a->columns[entry + 16] >= b->rows)
        return;
    if (b->is_map) {
        __builtin_prefetch(&b->columns[a->columns[entry + 32]]);
        return;
    }
    __builtin_prefetch(&b->starts[a->columns[entry + 32]]);
    const int64_t *start = &b->starts[a->columns[entry + 16]];
    if (start[1] == start[0])
        return;
    __builtin_prefetch(&b->columns[start[0]]);
    __builtin_prefetch(&b->values[start[0]]);
    __builtin_prefetch(&b->columns[start[1] - 1]);
    __builtin_prefetch(&b->values[start[1] - 1]);
}

static yoke_status multiply_row(const void *context, int64_t row, struct builder *shared)
{
    const struct factors *factors = context;
    const struct csr *a = factors->a;
    const int64_t first = a->starts[row], end = a->starts[row + 1];
    int64_t terms = 0;
    for (int64_t k = first; k < end; k++) {
        fetch_ahead(factors, k);
        terms += row_of_b(factors, a->columns[k]).count;
    }
    YOKE_TRY(builder_reserve(shared, smaller(terms, factors->max_entries)));
    struct builder builder = *shared; /* a copy can stay in registers */
    for (int64_t k = first; k < end; k++) {
        const struct row b = row_of_b(factors, a->columns[k]);
        const double scale = a->values[k];
        for (int64_t j = 0; j < b.count; j++)
            builder_add(&builder, b.columns[j], scale * b.values[j]);
    }
    builder_collect(&builder);
    shared->count = builder.count;
    if (factors->sorted)
        builder_sort_row(shared);
    return YOKE_OK;
}

yoke_status csr_multiply(const struct csr *a, const struct csr *b, bool sorted, struct csr *product)
{
    YOKE_TRY(csr_init_like(product, a, b));
    SCOPED_GATHER gather = {0};
    SCOPED_ROWS fetched = {0};
    SCOPED int32_t *fetched_row = NULL;
    YOKE_TRY(gather_create(a->engine->comm, b->row_ranges, a->ghosts, a->ghost_count, &gather));
    YOKE_TRY(swap_rows(b, gather.sources, 0, gather.send_starts, gather.receive_starts, product, &fetched));
    YOKE_TRY(ALLOCATE(fetched_row, a->ghost_count));
    for (int64_t i = 0; i < gather.receive_count; i++)
        fetched_row[gather.targets[i]] = i;
    const struct factors factors = {
        a, b, &fetched, fetched_row, product->own_columns + product->ghost_count, sorted};
    return csr_build(product, "multiply_matrices", multiply_row, &factors);
}

/* A counting sort by column, with a row for each of A's ghosts too. */
static yoke_status transpose_locally(const struct csr *a, struct csr *local)
{
    YOKE_TRY(csr_init(local, a->engine, a->column_ranges, a->row_ranges));
    local->rows += a->ghost_count;
    host_release(local->starts);
    YOKE_TRY(ALLOCATE(local->starts, local->rows + 1));
    YOKE_TRY(csr_allocate_entries(local, csr_entries(a)));
    int64_t *starts = local->starts;
    memset(starts, 0, (local->rows + 2) * sizeof *starts);
    for (int64_t k = 0; k < csr_entries(a); k++)
        starts[a->columns[k] + 2]++;
    for (int64_t row = 0; row < local->rows; row++)
        starts[row + 2] += starts[row + 1];
    for (int64_t row = 0; row < a->rows; row++)
        for (int64_t k = a->starts[row]; k < a->starts[row + 1]; k++) {
            const int64_t place = starts[a->columns[k] + 1]++;
            local->columns[place] = row;
            local->values[place] = a->values[k];
        }
    return YOKE_OK;
}

static void append_entries(struct csr *csr, int64_t row, struct row entries)
{
    int64_t *end = &csr->starts[row + 1];
    memcpy(csr->columns + *end, entries.columns, entries.count * sizeof *entries.columns);
    memcpy(csr->values + *end, entries.values, entries.count * sizeof *entries.values);
    *end += entries.count;
}

yoke_status csr_transpose(const struct csr *a, struct csr *transpose)
{
    if (a->engine->comm->size == 1)
        return transpose_locally(a, transpose);
    SCOPED_CSR local = {0};
    SCOPED_GATHER gather = {0};
    SCOPED_ROWS arrived = {0};
    YOKE_TRY(csr_init(transpose, a->engine, a->column_ranges, a->row_ranges));
    YOKE_TRY(transpose_locally(a, &local));
    YOKE_TRY(gather_create(a->engine->comm, a->column_ranges, a->ghosts, a->ghost_count, &gather));
    YOKE_TRY(swap_rows(&local, gather.targets, a->own_columns, gather.receive_starts, gather.send_starts,
                       transpose, &arrived));

    int64_t *starts = transpose->starts;
    starts[1] = 0;
    for (int64_t row = 0; row < transpose->rows; row++)
        starts[row + 2] = local.starts[row + 1] - local.starts[row];
    for (int64_t i = 0; i < arrived.count; i++)
        starts[gather.sources[i] + 2] += arrived.starts[i + 1] - arrived.starts[i];
    for (int64_t row = 0; row < transpose->rows; row++)
        starts[row + 2] += starts[row + 1];
    YOKE_TRY(csr_allocate_entries(transpose, starts[transpose->rows + 1]));
    for (int64_t row = 0; row < transpose->rows; row++) {
        const int64_t start = local.starts[row];
        append_entries(
            transpose, row,
            (struct row){local.columns + start, local.values + start, local.starts[row + 1] - start});
    }
    for (int64_t i = 0; i < arrived.count; i++) {
        const int64_t start = arrived.starts[i];
        append_entries(
            transpose, gather.sources[i],
            (struct row){arrived.columns + start, arrived.values + start, arrived.starts[i + 1] - start});
    }
    return YOKE_OK;
}
