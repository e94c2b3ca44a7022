/* A CSV file with a row for each time, which a restarted run continues. */
#ifndef YOKE_APPS_FLOW_OUTPUT_SERIES_H
#define YOKE_APPS_FLOW_OUTPUT_SERIES_H

#include "apps/shared.h"

#define TIME_FORMAT "%.15g"

/* Allows for the digits that TIME_FORMAT drops. */
static inline bool not_later(double time, double other)
{
    return time <= other * (1 + 1e-14);
}

/* Zeroed, it is a series that was not asked for, and starts no row. */
struct series {
    struct path path;
    FILE *stream;
    double last_time;     /* of the rows so far; -1 if there is none */
    double flush_seconds; /* on the clock */
};

/* `columns` follow the time's, each after a comma. A restart keeps the rows up to and at `start_time`; if the
 * columns have changed, the old file moves to NAME-1.csv or the next free name. */
yoke_status series_open(const char *directory, const char *name, const char *columns, double start_time,
                        struct series *series);
/* Writes ",quantity:owner", quoted if need be. No owner can make it start like a spreadsheet's formula. */
void series_write_column(FILE *stream, const char *quantity, const char *owner);

/* False if the file has this time already. Otherwise add the values, and end the row. */
bool series_start_row(struct series *series, double time);
void series_add(struct series *series, double value);
yoke_status series_end_row(struct series *series);

yoke_status series_sync(struct series *series);
void series_close(struct series *series);

#endif
