/* Writes a time series as CSV, and continues it after a restart. */
#include "output_series.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static yoke_status write_failure(const struct series *series)
{
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot write it: %m", series->path.text);
}

/* The bytes to keep, which end with a whole row; -1 if the file has other columns. A file that cannot be read
 * is an error, or its rows would be lost. */
static yoke_status find_restart(struct series *series, const char *columns, double start_time, off_t *kept)
{
    FILE *stream = fopen(series->path.text, "r");
    if (!stream)
        return errno == ENOENT ? YOKE_OK : cannot_read(series->path.text);
    char *line = NULL;
    size_t room = 0;
    ssize_t length = 0;
    while (*kept >= 0 && (length = getline(&line, &room, stream)) > 0 && line[length - 1] == '\n') {
        line[length - 1] = '\0';
        if (*kept == 0) {
            *kept = strncmp(line, "time", 4) == 0 && strcmp(line + 4, columns) == 0 ? length : -1;
            continue;
        }
        const double time = strtod(line, NULL);
        if (!not_later(time, start_time) || time <= series->last_time)
            break;
        series->last_time = time;
        *kept += length;
    }
    const yoke_status status = length < 0 && !feof(stream) ? cannot_read(series->path.text) : YOKE_OK;
    free(line);
    fclose(stream);
    return status;
}

static yoke_status move_aside(const struct series *series, const char *directory, const char *name)
{
    struct path free_path;
    int number = 0;
    do
        free_path = format_path("%s/%s-%d.csv", directory, name, ++number);
    while (access(free_path.text, F_OK) == 0);
    return rename(series->path.text, free_path.text) == 0 ? YOKE_OK : write_failure(series);
}

yoke_status series_open(const char *directory, const char *name, const char *columns, double start_time,
                        struct series *series)
{
    *series = (struct series){format_path("%s/%s.csv", directory, name), .last_time = -1};
    off_t kept = 0;
    if (start_time > 0)
        YOKE_TRY(find_restart(series, columns, start_time, &kept));
    if (kept < 0)
        YOKE_TRY(move_aside(series, directory, name));
    if (kept > 0 && truncate(series->path.text, kept) != 0)
        return write_failure(series);
    if (!(series->stream = fopen(series->path.text, kept > 0 ? "a" : "w")))
        return write_failure(series);
    if (kept <= 0)
        fprintf(series->stream, "time%s\n", columns);
    return YOKE_OK;
}

void series_write_column(FILE *stream, const char *quantity, const char *owner)
{
    const char *quote = strpbrk(owner, ",;\" ") ? "\"" : "";
    fprintf(stream, ",%s%s:", quote, quantity);
    for (; *owner; owner++) {
        if (*owner == '"')
            fputc('"', stream);
        fputc(*owner, stream);
    }
    fputs(quote, stream);
}

bool series_start_row(struct series *series, double time)
{
    if (!series->stream || not_later(time, series->last_time))
        return false;
    series->last_time = time;
    fprintf(series->stream, TIME_FORMAT, time);
    return true;
}

void series_add(struct series *series, double value)
{
    fprintf(series->stream, ",%.10g", value);
}

/* Flushes about once a second, for those who plot the file while it grows. */
yoke_status series_end_row(struct series *series)
{
    fputc('\n', series->stream);
    const double now = clock_seconds();
    if (now > series->flush_seconds + 1) {
        series->flush_seconds = now;
        fflush(series->stream);
    }
    return ferror(series->stream) ? write_failure(series) : YOKE_OK;
}

yoke_status series_sync(struct series *series)
{
    if (series->stream && (fflush(series->stream) != 0 || fsync(fileno(series->stream)) != 0))
        return write_failure(series);
    return YOKE_OK;
}

void series_close(struct series *series)
{
    if (series->stream)
        fclose(series->stream);
}
