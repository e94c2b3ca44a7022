/* Reads named columns of a CSV file, as people and spreadsheets save one. docs/files.md lists the forms. */
#ifndef YOKE_TABLE_H
#define YOKE_TABLE_H

#include <yoke/status.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct yoke_table yoke_table;

typedef enum yoke_column_type { YOKE_COLUMN_NUMBER, YOKE_COLUMN_TEXT } yoke_column_type;

typedef struct yoke_column {
    const char *name;
    yoke_column_type type;
} yoke_column;

/* Succeeds only if there is at least one row, every number is finite and every text is UTF-8. */
YOKE_API yoke_status yoke_table_read(const char *path, const yoke_column *columns, int column_count,
                                     yoke_table **table);
/* NULL is allowed. */
YOKE_API void yoke_table_free(yoke_table *table);

YOKE_API int64_t yoke_table_rows(const yoke_table *table);
/* `column` counts in the caller's list, not in the file. A text lasts as long as the table. */
YOKE_API double yoke_table_number(const yoke_table *table, int64_t row, int column);
YOKE_API const char *yoke_table_text(const yoke_table *table, int64_t row, int column);
/* The row's line in the file, for the caller's own messages. */
YOKE_API int64_t yoke_table_line(const yoke_table *table, int64_t row);

#ifdef __cplusplus
}
#endif

#endif
