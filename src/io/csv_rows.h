/* Cuts CSV text into rows of cells, each row with its line number. */
#ifndef YOKE_IO_CSV_ROWS_H
#define YOKE_IO_CSV_ROWS_H

#include <stdbool.h>
#include <stdint.h>

struct csv_row {
    int64_t line, count;
    char **cells;          /* without the spaces around them */
    bool starts_with_hash; /* outside quotes */
};

struct csv_rows {
    int64_t count;
    struct csv_row *rows;  /* those that are not blank */
    int64_t unclosed_line; /* of the row with a quote that never closes; else 0 */
};

/* False if memory ran out. Call csv_rows_free either way. */
bool csv_rows_parse(const char *text, char delimiter, struct csv_rows *rows);
void csv_rows_free(struct csv_rows *rows);

/* "" beyond the end of the row. */
static inline const char *csv_cell(const struct csv_row *row, int64_t index)
{
    return index < row->count ? row->cells[index] : "";
}

#endif
