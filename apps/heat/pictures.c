/* Chooses the samples, panels and scales of the pictures. */
#include "pictures.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ROWS 3
#define MAX_ACROSS 3
#define KILO 1e-3

/* In kW/m2 and in kelvin. */
struct scales {
    double low, high, error, coldest, hottest;
};

struct strength {
    double squares;
    int64_t sample;
};

static const float *last_frame(const struct outcome *outcome, int64_t sample)
{
    return triple_at(&outcome->triples, sample) +
           (TRIPLE - 1) * outcome->triples.rows * outcome->triples.columns;
}

static struct scales find_scales(const struct outcome *outcome, int64_t first, int64_t count)
{
    const int64_t pixels = outcome->triples.rows * outcome->triples.columns;
    struct scales scales = {.coldest = INFINITY, .hottest = -INFINITY};
    for (int64_t sample = first; sample < first + count; sample++)
        for (int64_t i = 0; i < pixels; i++) {
            const double flux = KILO * outcome->predicted[sample * pixels + i],
                         kelvin = last_frame(outcome, sample)[i];
            const double truth = outcome->truth ? KILO * outcome->truth[sample * pixels + i] : flux;
            scales =
                (struct scales){fmin(scales.low, fmin(flux, truth)), fmax(scales.high, fmax(flux, truth)),
                                fmax(scales.error, fabs(flux - truth)), fmin(scales.coldest, kelvin),
                                fmax(scales.hottest, kelvin)};
        }
    if (scales.coldest == scales.hottest)
        scales.coldest = scales.hottest = 0;
    return scales;
}

/* Returns the number of panels. `fields` has room for MAX_ACROSS frames. */
static int lay_out_row(const struct outcome *outcome, int64_t sample, struct scales scales, char title[48],
                       float *fields, yoke_panel *panels)
{
    const int64_t rows = outcome->triples.rows, columns = outcome->triples.columns, pixels = rows * columns;
    float *truth = fields, *predicted = truth + pixels, *error = predicted + pixels;
    for (int64_t i = 0; i < pixels; i++) {
        predicted[i] = KILO * outcome->predicted[sample * pixels + i];
        truth[i] = outcome->truth ? KILO * outcome->truth[sample * pixels + i] : 0;
        error[i] = predicted[i] - truth[i];
    }
    sprintf(title, "%s, sample %" PRId64, outcome->truth ? "True flux" : "Temperature", sample);
    panels[1] =
        (yoke_panel){"Predicted flux", "kW/m^2", predicted, rows, columns, scales.low, scales.high, false};
    if (!outcome->truth) {
        panels[0] = (yoke_panel){
            title, "K", last_frame(outcome, sample), rows, columns, scales.coldest, scales.hottest, false};
        return 2;
    }
    panels[0] = (yoke_panel){title, "kW/m^2", truth, rows, columns, scales.low, scales.high, false};
    panels[2] =
        (yoke_panel){"Predicted - true", "kW/m^2", error, rows, columns, -scales.error, scales.error, true};
    return 3;
}

/* Without `common` scales, each row has its own. */
static yoke_status draw(const struct outcome *outcome, const int64_t *samples, int count,
                        const struct scales *common, const char *path)
{
    const int64_t room = MAX_ACROSS * outcome->triples.rows * outcome->triples.columns;
    SCOPED_ARRAY fields = {0};
    YOKE_TRY(yoke_array_create(&(yoke_shape){2, {count, room}}, YOKE_FLOAT32, &fields));
    yoke_panel panels[MAX_ROWS * MAX_ACROSS];
    char titles[MAX_ROWS][48];
    int across = 0;
    for (int row = 0; row < count; row++)
        across = lay_out_row(outcome, samples[row], common ? *common : find_scales(outcome, samples[row], 1),
                             titles[row], (float *)fields.data + row * room, panels + row * across);
    return yoke_picture_write(path, panels, count * across, across);
}

static int stronger_first(const void *left, const void *right)
{
    const struct strength *a = left, *b = right;
    return a->squares != b->squares ? (a->squares < b->squares) - (a->squares > b->squares)
                                    : (a->sample > b->sample) - (a->sample < b->sample);
}

yoke_status picture_overview(const struct outcome *outcome, const char *path)
{
    const int64_t count = outcome->triples.count, pixels = outcome->triples.rows * outcome->triples.columns;
    const float *flux = outcome->truth ? outcome->truth : outcome->predicted;
    struct strength *order = calloc(count, sizeof *order);
    if (!order)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: out of memory", path);
    for (int64_t sample = 0; sample < count; sample++) {
        order[sample].sample = sample;
        for (int64_t i = 0; i < pixels; i++, flux++)
            order[sample].squares += (double)*flux * *flux;
    }
    qsort(order, count, sizeof *order, stronger_first);
    const int rows = count < MAX_ROWS ? (int)count : MAX_ROWS;
    int64_t samples[MAX_ROWS];
    for (int row = 0; row < rows; row++)
        samples[row] = order[row * (count < 8 ? 1 : count / 8)].sample;
    free(order);
    return draw(outcome, samples, rows, NULL, path);
}

yoke_status picture_every_sample(const struct outcome *outcome, const char *folder)
{
    const struct scales scales = find_scales(outcome, 0, outcome->triples.count);
    for (int64_t sample = 0; sample < outcome->triples.count; sample++) {
        YOKE_TRY(
            draw(outcome, &sample, 1, &scales, format_path("%s/%05" PRId64 ".png", folder, sample).text));
        show_progress("drawing", sample + 1, outcome->triples.count);
    }
    return YOKE_OK;
}

struct path path_beside(const char *path, const char *extension, const char *ending)
{
    const char *dot = strrchr(path, '.');
    const size_t kept = dot && strcmp(dot, extension) == 0 ? (size_t)(dot - path) : strlen(path);
    return format_path("%.*s%s", (int)kept, path, ending);
}
