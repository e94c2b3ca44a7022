/* Cuts a run of rows into parts of whole strips and like work. */
#include "cuts.h"

#define SAMPLE_STEP 7
/* A strip's work is counted in these steps, of which the mean row's strip has MEAN_STEPS. Like strips then
 * count the same, and no part is very much longer than another. */
#define MEAN_STEPS 4
#define MOST_STEPS 32

static int64_t strip_work(const struct space_shape *shape, int64_t first, int64_t end)
{
    if (!shape->row_starts)
        return MEAN_STEPS;
    int64_t work = 0, rows = 0;
    for (int64_t i = first; i < end; i += SAMPLE_STEP, rows++) {
        const int64_t *start = shape->row_starts + (shape->order ? shape->order[i] : i);
        work += ROW_WORK + start[1] - start[0];
    }
    const double mean = ROW_WORK + (double)shape->entries / (double)shape->count;
    return larger(1, smaller(MOST_STEPS, lround(MEAN_STEPS * (double)work / ((double)rows * mean))));
}

yoke_status cuts_create(const struct space_shape *shape, struct range rows, struct cuts *cuts)
{
    *cuts = (struct cuts){rows, .strips = divide_up(rows.count, STRIP_ROWS)};
    YOKE_TRY(ALLOCATE(cuts->work_before, cuts->strips));
    cuts->work_before[0] = 0;
    int64_t most = 1;
    for (int64_t strip = 0; strip < cuts->strips; strip++) {
        const int64_t first = rows.first + strip * STRIP_ROWS;
        const int64_t work = strip_work(shape, first, smaller(first + STRIP_ROWS, rows.first + rows.count));
        cuts->work_before[strip + 1] = cuts->work_before[strip] + work;
        most = larger(most, work);
    }
    cuts->most_parts = cuts->work_before[cuts->strips] / most;
    return YOKE_OK;
}

void cuts_free(struct cuts *cuts)
{
    host_release(cuts->work_before);
}

/* The first row of a part, counted from the run's. */
static int64_t part_start(const struct cuts *cuts, int64_t part, int64_t parts)
{
    const int64_t work = even_part(cuts->work_before[cuts->strips], part, parts).first;
    return smaller(cuts->rows.count,
                   (int64_t)range_holding(cuts->work_before, (int)cuts->strips + 1, work) * STRIP_ROWS);
}

int64_t cuts_make(const struct cuts *cuts, int64_t parts, int64_t *ends)
{
    for (int64_t i = 0; cuts->strips > 0 && i < parts; i++)
        ends[i] = cuts->rows.first + part_start(cuts, i + 1, parts);
    return cuts->strips > 0 ? parts : 0;
}

int64_t cuts_parts_for(const struct cuts *cuts, int64_t most_rows)
{
    for (int64_t parts = 1;; parts *= 2) {
        int64_t part = 0;
        while (part < parts && part_start(cuts, part + 1, parts) - part_start(cuts, part, parts) <= most_rows)
            part++;
        if (part == parts)
            return parts;
    }
}
