/* How the cores of a team share a stage. */
#include "stages.h"

/* Rough figures for one core; they only decide when a part is too small to be worth a task. */
#define SECONDS_PER_WEIGHT_READ 1.5e-10
#define SECONDS_PER_MULTIPLY_ADD 1e-11
#define SECONDS_PER_NORM_ELEMENT 4e-10
#define MIN_PART_SECONDS 25e-6
/* A multiple of the panel width of every CPU back end. */
#define COLUMN_GRAIN 32

struct extent {
    int64_t count, grain;
    double seconds;
};

static struct extent through_weights(int64_t count, int64_t grain, int64_t weights, int64_t rows)
{
    return (struct extent){count, grain,
                           weights * (SECONDS_PER_WEIGHT_READ + rows * SECONDS_PER_MULTIPLY_ADD)};
}

static struct extent extent_of(const struct pass *pass, const struct stage *stage)
{
    const struct transformer *model = pass->model;
    const int64_t width = model->width, rows = stage_rows(pass, stage);
    const int64_t hidden = stage_stack(pass, stage)->layers->expand.weight.rows;
    switch (stage->kind) {
    case STAGE_EMBED_FRAMES:
    case STAGE_EMBED_TOKEN:
        return through_weights(width, COLUMN_GRAIN, width * model->features, rows);
    case STAGE_PREDICT:
        return through_weights(model->features, COLUMN_GRAIN, width * model->features, rows);
    case STAGE_FEED_FORWARD:
        return through_weights(hidden, COLUMN_GRAIN, 2 * width * hidden, rows);
    case STAGE_NORM:
        return (struct extent){rows, 1, rows * width * stage->terms * SECONDS_PER_NORM_ELEMENT};
    case STAGE_SLIDE:
        return (struct extent){pass->samples, 1, rows * model->features * SECONDS_PER_NORM_ELEMENT};
    default:
        return through_weights(model->heads, 1, width * (4 * width + 2 * pass->frames),
                               stage->newest_only ? pass->samples * divide_up(pass->frames, 2) : rows);
    }
}

int stage_parts(const struct pass *pass, const struct stage *stage)
{
    const struct extent extent = extent_of(pass, stage);
    const int64_t possible = smaller(pass->cores, divide_up(extent.count, extent.grain));
    return larger(1, smaller(possible, (int64_t)(extent.seconds / MIN_PART_SECONDS)));
}

struct range stage_share(const struct pass *pass, const struct stage *stage, int part)
{
    const struct extent extent = extent_of(pass, stage);
    const struct range grains = even_part(divide_up(extent.count, extent.grain), part, stage->parts);
    const int64_t first = grains.first * extent.grain;
    return (struct range){first, smaller(grains.count * extent.grain, extent.count - first)};
}
