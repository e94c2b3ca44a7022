/* Stores a block's entries as sliced ELLPACK, or as CSR. */
#include "slices.h"

#include "copies.h"

/* The strip's rows, longest first if they are to be sorted. Rows of 255 entries or more count as alike. */
static int order_strip(const struct block_work *work, int64_t first, bool sorted, uint8_t *places)
{
    const int rows = smaller(STRIP_ROWS, work->rows.count - first);
    for (int i = 0; i < STRIP_ROWS; i++)
        places[i] = i;
    if (!sorted)
        return rows;
    uint16_t starts[256] = {0};
    uint8_t keys[STRIP_ROWS];
    int longest = 0;
    for (int i = 0; i < rows; i++) {
        keys[i] = smaller(csr_row(work->csr, work->rows.first + first + i).count, 255);
        longest = larger(longest, keys[i]);
        starts[keys[i]]++;
    }
    for (int key = longest, start = 0; key >= 0; key--) {
        start += starts[key];
        starts[key] = start - starts[key];
    }
    for (int i = 0; i < rows; i++)
        places[starts[keys[i]]++] = i;
    return rows;
}

static int64_t longest_row(const struct csr *csr, int64_t strip_start, const uint8_t *places, int count)
{
    int64_t longest = 0;
    for (int i = 0; i < count; i++)
        longest = larger(longest, csr_row(csr, strip_start + places[i]).count);
    return longest;
}

int64_t padded_entries(const struct block_work *work, int height, bool sorted)
{
    int64_t entries = 0;
    uint8_t places[STRIP_ROWS];
    for (int64_t first = 0; first < work->rows.count; first += STRIP_ROWS) {
        const int rows = order_strip(work, first, sorted, places);
        for (int i = 0; i < rows; i += height)
            entries += height * longest_row(work->csr, work->rows.first + first, places + i,
                                            smaller(height, rows - i));
    }
    return entries;
}

/* What a block's entries have taken so far. */
struct store {
    char *values, *indices;
    int64_t value_count, index_count; /* the second in 16-bit units */
    double float_factor;              /* 0: the values are doubles */
    struct copies value_copies, index_copies;
};

static inline void store_value(char *values, bool single, double float_factor, int64_t place, double value)
{
    if (single)
        ((float *)values)[place] = (float)(value * float_factor);
    else
        ((double *)values)[place] = value;
}

static void fill_csr(const struct block_work *work, struct store *store)
{
    const struct csr *csr = work->csr;
    const int64_t first = csr->starts[work->rows.first], entries = work->block->entries;
    for (int64_t row = 0; row <= work->rows.count; row++)
        ((int *)work->block->structure.host)[row] = csr->starts[work->rows.first + row] - first;
    memcpy(store->indices, csr->columns + first, entries * sizeof(int));
    for (int64_t k = 0; k < entries; k++)
        store_value(store->values, store->float_factor != 0, store->float_factor, k, csr->values[first + k]);
    store->value_count = entries;
    store->index_count = 2 * entries;
}

static inline bool is_banded(const int32_t *columns, int entries, int height)
{
    int32_t strays = 0;
    for (int run = 0; run < entries && !strays; run += height)
        for (int i = 0; i < height; i++)
            strays |= columns[run + i] - i - columns[run];
    return !strays;
}

/* Turns columns into offsets, in place. */
static inline void subtract_base(int32_t *columns, int entries, int32_t base, bool wide)
{
    for (int k = 0; k < entries; k += CORE_HEIGHT) {
        typedef int32_t wide_run __attribute__((vector_size(CORE_HEIGHT * sizeof(int32_t))));
        typedef uint16_t narrow_run __attribute__((vector_size(CORE_HEIGHT * sizeof(uint16_t))));
        wide_run run;
        memcpy(&run, columns + k, sizeof run);
        run -= base;
        const narrow_run narrow = __builtin_convertvector(run, narrow_run);
        if (wide)
            memcpy(columns + k, &run, sizeof run);
        else
            memcpy(columns + k / 2, &narrow, sizeof narrow);
    }
}

/* Padding is a zero at a column that the row, or else the slice, uses anyway. */
static inline __attribute__((always_inline)) struct slice
fill_slice(const struct csr *csr, int64_t strip_start, const uint8_t *places, int count, int height,
           bool single, struct store *store)
{
    const int64_t *starts = csr->starts + strip_start;
    const int entries = height * longest_row(csr, strip_start, places, count);
    if (entries == 0)
        return (struct slice){0};
    const int64_t size = single ? sizeof(float) : sizeof(double);
    char *values = store->values + store->value_count * size;
    int32_t *columns = (int32_t *)((uint16_t *)store->indices + store->index_count);
    const int32_t *given_columns = csr->columns;
    const double *given = csr->values, float_factor = store->float_factor;
    int filled = 0;
    while (starts[places[filled] + 1] == starts[places[filled]])
        filled++;
    int32_t column = given_columns[starts[places[filled]]];
    for (int i = 0; i < height; i++) {
        int place = i;
        for (int64_t k = i < count ? starts[places[i]] : 0, end = i < count ? starts[places[i] + 1] : 0;
             k < end; k++, place += height) {
            columns[place] = column = given_columns[k];
            store_value(values, single, float_factor, place, given[k]);
        }
        for (; place < entries; place += height) {
            columns[place] = column;
            store_value(values, single, float_factor, place, 0);
        }
    }
    int32_t lowest = column, highest = column;
    for (int k = 0; k < entries; k++) {
        lowest = columns[k] < lowest ? columns[k] : lowest;
        highest = columns[k] > highest ? columns[k] : highest;
    }
    const bool has_halo = highest >= csr->own_columns, wide = has_halo || highest - lowest > UINT16_MAX;
    const bool banded = !has_halo && is_banded(columns, entries, height);
    subtract_base(columns, entries, lowest, wide);
    return (struct slice){
        copies_keep(&store->value_copies, store->values, size, &store->value_count, entries),
        copies_keep(&store->index_copies, store->indices, sizeof(uint16_t), &store->index_count,
                    entries << wide),
        lowest, entries + banded * BANDED_SLICE + wide * WIDE_SLICE};
}

/* Sorted rows are read out of order, so the hardware would not fetch them ahead. */
static inline __attribute__((always_inline)) void fetch_rows(const struct csr *csr, int64_t first,
                                                             int64_t end)
{
    for (int64_t k = csr->starts[smaller(first, csr->rows)], last = csr->starts[smaller(end, csr->rows)];
         k < last; k += 16) {
        __builtin_prefetch(csr->columns + k, 0, 2);
        __builtin_prefetch(csr->values + k, 0, 2);
        __builtin_prefetch(csr->values + k + 8, 0, 2);
    }
}

VECTOR_CLONES static void fill_slices(const struct block_work *work, struct store *store)
{
    const struct block_layout *layout = &work->block->layout;
    const int height = layout->height == CORE_HEIGHT ? CORE_HEIGHT : ACCELERATOR_HEIGHT;
    struct slice *slice = (struct slice *)work->block->structure.host;
    uint8_t places[STRIP_ROWS];
    for (int64_t first = 0; first < work->rows.count; first += STRIP_ROWS) {
        const int rows = order_strip(work, first, layout->order_byte, places);
        if (layout->order_byte)
            memcpy((char *)work->block->structure.host + layout->order_byte + first, places, rows);
        const int64_t start = work->rows.first + first;
        for (int i = 0; i < rows; i += height) {
            const int count = smaller(height, rows - i);
            fetch_rows(work->csr, start + STRIP_ROWS + i, start + STRIP_ROWS + i + count);
            *slice++ = store->float_factor != 0
                           ? fill_slice(work->csr, start, places + i, count, height, true, store)
                           : fill_slice(work->csr, start, places + i, count, height, false, store);
        }
    }
}

struct stored store_entries(const struct block_work *work, void *values)
{
    const struct block_layout *layout = &work->block->layout;
    struct store store = {values, (char *)work->block->structure.host + layout->index_byte,
                          .float_factor = layout->value_scale != 0 ? 1 / layout->value_scale : 0};
    if (layout->height == 1)
        fill_csr(work, &store);
    else
        fill_slices(work, &store);
    return (struct stored){store.value_count, store.index_count};
}
