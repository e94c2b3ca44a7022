/* Collects terms in growing CSR arrays. */
#include "rows.h"

/* Mesh files round their points at about 1e-12, which must not fill an orthogonal mesh's matrices. */
#define NEGLIGIBLE 1e-9
/* The cores make a wave of parts, whose buffers stay in cache and serve the next wave too. */
#define PART_ROWS 1024
#define WAVE_PARTS 64

static bool resize(struct rows *rows, void *pointer, int64_t count, size_t size)
{
    void *memory = count < INT32_MAX ? realloc(*(void **)pointer, count * size) : NULL;
    if (memory)
        *(void **)pointer = memory;
    prefer_huge_pages(memory, count * size);
    rows->failed |= !memory;
    return !rows->failed;
}

bool rows_reserve(struct rows *rows, int64_t room)
{
    if (!resize(rows, (void *)&rows->columns, room, sizeof *rows->columns) ||
        !resize(rows, (void *)&rows->values, room, sizeof *rows->values))
        return false;
    rows->entry_room = room;
    return true;
}

static void append_known(struct rows *rows, struct known_term term)
{
    if (rows->known_count == rows->known_room) {
        const int64_t room = rows->known_room * 3 / 2 + 4096;
        if (!resize(rows, (void *)&rows->known, room, sizeof *rows->known))
            return;
        rows->known_room = room;
    }
    rows->known[rows->known_count++] = term;
}

void rows_add_known(struct rows *rows, int64_t face, double weight)
{
    if (weight != 0)
        append_known(rows, (struct known_term){rows->count, (int32_t)face, weight});
}

static void end_row(struct rows *rows, double size)
{
    int32_t kept = rows->starts[rows->count];
    for (int32_t k = kept; k < rows->entries; k++)
        if (!(fabs(rows->values[k]) <= NEGLIGIBLE * size)) {
            rows->columns[kept] = rows->columns[k];
            rows->values[kept++] = rows->values[k];
        }
    rows->starts[++rows->count] = rows->entries = kept;
}

static void rows_open(struct rows *rows, int64_t count)
{
    *rows = (struct rows){.row_room = count};
    if (resize(rows, (void *)&rows->starts, count + 1, sizeof *rows->starts))
        rows->starts[0] = 0;
}

struct wave {
    row_maker *maker;
    const void *context;
    struct rows *whole;
    struct rows parts[WAVE_PARTS];
    int32_t first_entries[WAVE_PARTS];
};

static yoke_status make_part(void *context, int64_t index)
{
    struct wave *wave = context;
    struct rows part = wave->parts[index]; /* local, since neighbouring parts share cache lines */
    if (!part.starts)
        rows_open(&part, PART_ROWS);
    part.count = part.entries = part.known_count = 0;
    for (int64_t row = wave->whole->count + index * PART_ROWS;
         !part.failed && part.count < PART_ROWS && row < wave->whole->row_room; row++)
        end_row(&part, wave->maker(wave->context, row, &part));
    wave->parts[index] = part;
    return YOKE_OK;
}

static yoke_status place_part(void *context, int64_t index)
{
    const struct wave *wave = context;
    const struct rows *part = &wave->parts[index], *rows = wave->whole;
    const int32_t first = wave->first_entries[index];
    if (part->entries > 0) {
        memcpy(rows->columns + first, part->columns, part->entries * sizeof *part->columns);
        memcpy(rows->values + first, part->values, part->entries * sizeof *part->values);
    }
    int32_t *starts = rows->starts + rows->count + index * PART_ROWS;
    for (int32_t row = 1, count = part->count; row <= count; row++)
        starts[row] = first + part->starts[row];
    return YOKE_OK;
}

/* Takes the parts' known terms, and makes room for their entries, and for as many in each later row. */
static int64_t count_wave(struct wave *wave, int parts)
{
    struct rows *rows = wave->whole;
    int64_t entries = rows->entries;
    for (int i = 0; i < parts; entries += wave->parts[i++].entries) {
        const struct rows *part = &wave->parts[i];
        wave->first_entries[i] = (int32_t)entries;
        rows->failed |= part->failed;
        for (int32_t k = 0; k < part->known_count; k++) {
            struct known_term term = part->known[k];
            term.row += rows->count + i * PART_ROWS;
            append_known(rows, term);
        }
    }
    const double expected =
        1.25 * (double)entries * (double)rows->row_room / (rows->count + parts * PART_ROWS);
    if (entries >= rows->entry_room)
        rows_reserve(rows, 1 + (int64_t)fmax((double)entries, fmin(expected, INT32_MAX - 2)));
    return entries;
}

static void make_wave(yoke_runtime *runtime, struct wave *wave)
{
    struct rows *rows = wave->whole;
    const int64_t left = rows->row_room - rows->count,
                  count = left < WAVE_PARTS * PART_ROWS ? left : WAVE_PARTS * PART_ROWS;
    const int parts = (int)((count + PART_ROWS - 1) / PART_ROWS);
    rows->failed = yoke_runtime_parallel(runtime, "make_rows", parts, make_part, wave) != YOKE_OK;
    const int64_t entries = count_wave(wave, parts);
    if (rows->failed)
        return;
    rows->failed = yoke_runtime_parallel(runtime, "make_rows", parts, place_part, wave) != YOKE_OK;
    rows->entries = (int32_t)entries;
    rows->count += (int32_t)count;
}

yoke_status rows_make(struct algebra *algebra, int64_t count, row_maker *maker, const void *context,
                      struct rows *rows)
{
    rows_open(rows, count);
    struct wave wave = {maker, context, .whole = rows};
    while (!rows->failed && rows->count < count)
        make_wave(algebra->runtime, &wave);
    for (int i = 0; i < WAVE_PARTS; i++)
        rows_free(&wave.parts[i]);
    return yoke_runtime_agree(
        algebra->runtime,
        rows->failed ? YOKE_FAIL(YOKE_ERROR_SYSTEM, "rank 0 has no memory to build the mesh's operators")
                     : YOKE_OK);
}

yoke_csr rows_csr(const struct rows *rows, int64_t columns)
{
    return (yoke_csr){rows->count, columns, rows->starts, rows->columns, .values = rows->values};
}

void rows_free(struct rows *rows)
{
    free(rows->starts);
    free(rows->columns);
    free(rows->values);
    free(rows->known);
    *rows = (struct rows){0};
}

yoke_status rows_take_known(struct algebra *algebra, struct rows *rows, struct affine *affine)
{
    struct known_term *known = rows->known;
    rows->known = NULL;
    *affine = (struct affine){NULL, rows->known_count, known};
    return keep_memory(algebra, known);
}

static yoke_status take_rows(struct algebra *algebra, yoke_space *row_space, yoke_space *column_space,
                             struct rows *rows, struct affine *affine)
{
    YOKE_TRY(rows_take_known(algebra, rows, affine));
    double entries = rows->entries;
    YOKE_TRY(yoke_runtime_broadcast(algebra->runtime, &entries, 1));
    if (entries == 0)
        return YOKE_OK;
    const yoke_csr csr = rows_csr(rows, yoke_space_count(column_space));
    return new_matrix(algebra, &csr, (yoke_matrix_options){row_space, .column_space = column_space},
                      &affine->matrix);
}

yoke_status affine_make(struct algebra *algebra, yoke_space *row_space, yoke_space *column_space,
                        row_maker *maker, const void *context, struct affine *affine)
{
    struct rows rows;
    yoke_status status = rows_make(algebra, yoke_space_count(row_space), maker, context, &rows);
    if (status == YOKE_OK)
        status = take_rows(algebra, row_space, column_space, &rows, affine);
    rows_free(&rows);
    return status;
}

yoke_status matrix_make(struct algebra *algebra, yoke_space *row_space, yoke_space *column_space,
                        row_maker *maker, const void *context, yoke_matrix **matrix)
{
    struct affine affine;
    YOKE_TRY(affine_make(algebra, row_space, column_space, maker, context, &affine));
    *matrix = affine.matrix;
    return YOKE_OK;
}

void affine_add_known(const struct affine *affine, const double *values, double factor, double *sums)
{
    for (const struct known_term *term = affine->known; term < affine->known + affine->known_count; term++)
        sums[term->row] += factor * term->weight * values[term->face];
}
