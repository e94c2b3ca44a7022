/* Looks for dead pixels, and compares a recording with the range of a model's training set. */
#include "screening.h"

#include "frame.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MIN_DEFECT_KELVIN 0.02
#define DEFECT_DEVIATIONS 8
#define PEAK_DEVIATIONS 6 /* about the largest of a training set's noise */
#define MAX_NAMED_PIXELS 20
#define MAX_DEAD_SHARE 0.05
#define FILL_SWEEPS 30

/* Far means by more than the noise, and than the neighbours differ among themselves. Three of the eight may
 * be dead too, as in a cluster of four. */
static bool stands_out(const struct triples *triples, const float *frame, int64_t y, int64_t x, double margin)
{
    double around[8];
    int count = 0;
    for (int64_t row = y > 0 ? y - 1 : 0; row <= y + 1 && row < triples->rows; row++)
        for (int64_t column = x > 0 ? x - 1 : 0; column <= x + 1 && column < triples->columns; column++)
            if ((row != y || column != x) && isfinite(frame[row * triples->columns + column]))
                around[count++] = frame[row * triples->columns + column];
    if (count < 3)
        return false;
    const double middle = median(around, count);
    for (int i = 0; i < count; i++)
        around[i] = fabs(around[i] - middle);
    const double spread = 2 * median(around, count);
    return fabs(frame[y * triples->columns + x] - middle) > margin + 2 * spread;
}

static void mark_frame(const struct triples *triples, const float *frame, double margin, bool *is_dead)
{
    const int64_t rows = triples->rows, columns = triples->columns;
    for (int64_t y = 0, i = 0; y < rows; y++)
        for (int64_t x = 0; x < columns; x++, i++) {
            const bool inside = y > 0 && y + 1 < rows && x > 0 && x + 1 < columns;
            const bool smooth =
                inside &&
                fabs(frame[i] - (frame[i - 1] + frame[i + 1] + frame[i - columns] + frame[i + columns]) /
                                    4.0) < margin / 4;
            is_dead[i] =
                is_dead[i] || (!smooth && (!isfinite(frame[i]) || stands_out(triples, frame, y, x, margin)));
        }
}

/* Inside a larger cluster a pixel is like its neighbours, but it never changes from an impossible value. */
static void mark_stuck(const struct model *model, const struct triples *triples, bool *is_dead)
{
    const int64_t pixels = triples->rows * triples->columns;
    for (int64_t i = 0; i < pixels; i++) {
        is_dead[i] = is_far_from_training(model, triples->frames[i]);
        for (int64_t frame = 1; is_dead[i] && frame < count_frames(triples); frame++)
            is_dead[i] = triples->frames[frame * pixels + i] == triples->frames[i];
    }
}

yoke_status find_dead_pixels(const struct model *model, const struct triples *triples,
                             struct dead_pixels *dead)
{
    const int64_t pixels = triples->rows * triples->columns;
    *dead = (struct dead_pixels){0, calloc(pixels, sizeof *dead->is_dead)};
    if (!dead->is_dead)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory for a map of dead pixels");
    if (!is_far_from_training(model, typical_kelvin(triples)))
        mark_stuck(model, triples, dead->is_dead);
    /* On a foil that conducts badly, sound pixels differ sharply too, as the training set shows. */
    const double sharpest = fmax(0, model->range.peaks[DETAIL] - PEAK_DEVIATIONS * model->range.noise);
    const double margin = MIN_DEFECT_KELVIN + DEFECT_DEVIATIONS * estimate_noise(triples) + 4 * sharpest;
    for (int64_t frame = 0; frame < count_frames(triples); frame++) {
        int64_t count = 0;
        mark_frame(triples, triples->frames + frame * pixels, margin, dead->is_dead);
        for (int64_t i = 0; i < pixels; i++)
            count += dead->is_dead[i];
        if (count - dead->count > pixels / 2)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "most of frame %" PRId64 ", counted from 0, is missing",
                             frame);
        dead->count = count;
    }
    return YOKE_OK;
}

struct saved_message describe_dead_pixels(const struct dead_pixels *dead, int64_t columns)
{
    struct saved_message message;
    char *end = message.text + sprintf(message.text,
                                       "%" PRId64 " dead pixel%s, at (row, column) from 0:", dead->count,
                                       dead->count == 1 ? "" : "s");
    for (int64_t i = 0, named = 0; named < dead->count && named < MAX_NAMED_PIXELS;
         named += dead->is_dead[i++])
        if (dead->is_dead[i])
            end += sprintf(end, " (%" PRId64 ", %" PRId64 ")", i / columns, i % columns);
    if (dead->count > MAX_NAMED_PIXELS)
        sprintf(end, " and %" PRId64 " more", dead->count - MAX_NAMED_PIXELS);
    return message;
}

/* Sweeps until each has the mean of its neighbours, from the rim of a cluster inwards. */
static void fill_frame(float *frame, int64_t rows, int64_t columns, const int64_t *places, int64_t count)
{
    for (int64_t n = 0; n < count; n++)
        frame[places[n]] = NAN;
    for (int sweeps = 0; sweeps < FILL_SWEEPS;) {
        bool complete = true;
        for (int64_t n = 0; n < count; n++) {
            const int64_t i = places[n], y = i / columns, x = i % columns;
            const float around[] = {y > 0 ? frame[i - columns] : NAN, y + 1 < rows ? frame[i + columns] : NAN,
                                    x > 0 ? frame[i - 1] : NAN, x + 1 < columns ? frame[i + 1] : NAN};
            double sum = 0, known = 0;
            for (int k = 0; k < 4; k++) {
                sum += isnan(around[k]) ? 0 : around[k];
                known += !isnan(around[k]);
            }
            frame[i] = known > 0 ? sum / known : NAN;
            complete &= known > 0;
        }
        sweeps += complete;
    }
}

yoke_status fill_dead_pixels(const struct dead_pixels *dead, yoke_array *temperature)
{
    const struct triples triples = triples_of(temperature);
    const int64_t pixels = triples.rows * triples.columns;
    if (dead->count > MAX_DEAD_SHARE * pixels)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "has %s; more than %g %% cannot be filled in",
                         describe_dead_pixels(dead, triples.columns).text, 100 * MAX_DEAD_SHARE);
    SCOPED_ARRAY storage = {0};
    YOKE_TRY(create_indices(dead->count, &storage));
    int64_t *places = storage.data, count = 0;
    for (int64_t i = 0; i < pixels; i++)
        if (dead->is_dead[i])
            places[count++] = i;
    for (int64_t frame = 0; frame < count_frames(&triples); frame++)
        fill_frame((float *)temperature->data + frame * pixels, triples.rows, triples.columns, places, count);
    return YOKE_OK;
}

int64_t find_repeated_frame(const struct triples *triples)
{
    const int64_t pixels = triples->rows * triples->columns;
    int64_t first = 0, repeats = 0;
    for (int64_t frame = count_frames(triples) - 1; triples->stride == 1 && frame > 0; frame--) {
        const void *now = triples->frames + frame * pixels, *before = triples->frames + (frame - 1) * pixels;
        if (memcmp(now, before, pixels * sizeof(float)) == 0)
            first = frame, repeats++;
    }
    return repeats < count_frames(triples) - 1 ? first : 0;
}

/* With constant properties the level does not change the flux, but a far one shows a wrong unit. */
static double level_margin(const struct model *model)
{
    const double span = model->range.hottest - model->range.coldest;
    return depends_on_temperature(&model->conditions) ? span / 2 : span + fabs(model->range.hottest) / 4;
}

double typical_kelvin(const struct triples *triples)
{
    enum { MOST = 1021 };
    double values[MOST];
    int64_t count = 0;
    for (int64_t i = 0; i < MOST; i++) {
        values[count] = triples->frames[i * triples->rows * triples->columns / MOST];
        count += isfinite(values[count]) != 0;
    }
    return count > 0 ? median(values, count) : NAN;
}

bool is_far_from_training(const struct model *model, double kelvin)
{
    return kelvin < model->range.coldest - level_margin(model) ||
           kelvin > model->range.hottest + level_margin(model);
}

yoke_status check_level(const struct model *model, const struct input_range *range)
{
    const struct input_range *seen = &model->range;
    if (!is_far_from_training(model, range->coldest) && !is_far_from_training(model, range->hottest))
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT,
                     "its temperatures run from %.6g to %.6g K, but the model was trained on %.6g to %.6g K",
                     range->coldest, range->hottest, seen->coldest, seen->hottest);
}

/* A network that was trained on clean frames sharpens them, and magnifies any noise many times over. */
yoke_status check_noise(const struct model *model, const struct input_range *range)
{
    const double *weights = model->scaling.mix[0];
    const double harmless = 0.3 / (fabs(weights[DETAIL]) + fabs(weights[FINE_DETAIL]));
    if (range->noise <= 1.5 * model->range.noise + harmless)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT,
                     "its noise or rounding is about %.2g K, but the model was trained with %.2g K",
                     range->noise, model->range.noise);
}

yoke_status check_changes(const struct model *model, const struct input_range *range)
{
    static const char *const names[FEATURES] = {"differences between pixels",
                                                "finest differences between pixels", "changes between frames",
                                                "second differences in time"};
    static const double limits[FEATURES] = {4, 4, 4, 16};
    for (int f = 0; f < FEATURES; f++)
        if (!(range->peaks[f] <= limits[f] * model->range.peaks[f]))
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "its %s reach %.2g K, %.1f times the largest that the model was trained on",
                             names[f], range->peaks[f], range->peaks[f] / model->range.peaks[f]);
    return YOKE_OK;
}
