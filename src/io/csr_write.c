/* Writes CSR arrays as a Matrix Market file. */
#include <yoke/matrix_market.h>

#include "src/io/decimal.h"
#include "src/io/threads.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { THREAD_ENTRIES = 1 << 16 };

static yoke_status no_memory(void)
{
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory");
}

/* Counted from 0. */
static int64_t index_at(const yoke_csr *csr, const void *indices, int64_t place)
{
    return (csr->wide_indices ? ((const int64_t *)indices)[place] : ((const int32_t *)indices)[place]) -
           csr->one_based;
}

static yoke_status write_row(const yoke_csr *csr, int64_t row, int64_t columns, int64_t entries, FILE *stream)
{
    const int64_t start = index_at(csr, csr->row_starts, row), end = index_at(csr, csr->row_starts, row + 1);
    if (start < 0 || end < start || end > entries)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "row_starts is out of order at row %" PRId64,
                         row + csr->one_based);
    char line[3 * DECIMAL_BYTES], *after_row = decimal_print_whole(line, row + 1);
    *after_row++ = ' ';
    for (int64_t place = start; place < end; place++) {
        const int64_t column = index_at(csr, csr->column_indices, place);
        if (column < 0 || column >= columns || !isfinite(csr->values[place]))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "entry (%" PRId64 ", %" PRId64 ") is %s", row + csr->one_based,
                             column + csr->one_based,
                             isfinite(csr->values[place]) ? "outside the matrix" : "not finite");
        char *next = decimal_print_whole(after_row, column + 1);
        *next++ = ' ';
        next = decimal_print(next, csr->values[place]);
        *next++ = '\n';
        /* A stream in memory that cannot grow does not set its error flag. */
        if (fwrite_unlocked(line, 1, next - line, stream) < (size_t)(next - line))
            return no_memory();
    }
    return YOKE_OK;
}

/* Each thread prints its share of a wave of rows into memory. */
struct printing {
    const yoke_csr *csr;
    int64_t columns, entries, first_row;
    struct text {
        FILE *stream;
        char *bytes;
        size_t count;
    } texts[MAX_THREADS];
};

static yoke_status print_rows(void *context, int thread, struct range part)
{
    struct printing *printing = context;
    struct text *text = &printing->texts[thread];
    if (!text->stream && !(text->stream = open_memstream(&text->bytes, &text->count)))
        return no_memory();
    rewind(text->stream);
    for (int64_t i = part.first; i < part.first + part.count; i++)
        YOKE_TRY(write_row(printing->csr, printing->first_row + i, printing->columns, printing->entries,
                           text->stream));
    return fflush(text->stream) == 0 ? YOKE_OK : no_memory();
}

static yoke_status write_rows(const yoke_csr *csr, int64_t columns, int64_t entries, FILE *stream)
{
    struct printing printing = {csr, columns, .entries = entries};
    const int threads = threads_for(entries, THREAD_ENTRIES);
    const int64_t wave = threads * larger(1, THREAD_ENTRIES / larger(1, entries / csr->rows));
    yoke_status status = YOKE_OK;
    for (; status == YOKE_OK && printing.first_row < csr->rows; printing.first_row += wave) {
        status =
            run_on_threads(threads, smaller(wave, csr->rows - printing.first_row), print_rows, &printing);
        for (int i = 0; status == YOKE_OK && i < threads; i++)
            fwrite(printing.texts[i].bytes, 1, printing.texts[i].count, stream);
    }
    for (struct text *text = printing.texts; text < printing.texts + threads; text++) {
        if (text->stream)
            fclose(text->stream);
        free(text->bytes);
    }
    return status;
}

static yoke_status write_matrix(const yoke_csr *csr, FILE *stream)
{
    if (csr->rows < 1 || csr->columns < 0 || !csr->row_starts || index_at(csr, csr->row_starts, 0) != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it needs a row and a column, and row_starts[0] = %d",
                         csr->one_based);
    const int64_t columns = csr->columns ? csr->columns : csr->rows;
    const int64_t entries = index_at(csr, csr->row_starts, csr->rows);
    if (entries > 0 && (!csr->column_indices || !csr->values))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "its column_indices or values are NULL");
    fprintf(stream, "%%%%MatrixMarket matrix coordinate real general\n%" PRId64 " %" PRId64 " %" PRId64 "\n",
            csr->rows, columns, entries);
    return write_rows(csr, columns, entries, stream);
}

yoke_status yoke_csr_write(const char *path, const yoke_csr *csr)
{
    yoke_output *output;
    YOKE_TRY(yoke_output_open(path, &output));
    const yoke_status status = write_matrix(csr, yoke_output_stream(output));
    if (status == YOKE_OK)
        return yoke_output_commit(output);
    yoke_output_discard(output);
    return YOKE_FAIL(status, "%s: cannot write the matrix: %s", path, yoke_error_message());
}
