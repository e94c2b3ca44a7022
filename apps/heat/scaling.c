/* The features that the network is fed, and the fit of their scales to a training set.
 *
 * Every feature is a local difference, so neither the frame's size nor the zero of the temperature matters.
 * The first input is their least-squares estimate of the flux, which the network then has only to sharpen. */
#include "scaling.h"

#include "frame.h"
#include "random.h"

/* The first input already holds most of what the rise tells. */
#define RISE_WEIGHT 0.1
#define FLUX FEATURES /* its place after the features, in the moments */

/* Room for a triple's features, and a spare frame. */
static yoke_status create_features(const struct triples *triples, yoke_array *features)
{
    return yoke_array_create(&(yoke_shape){3, {FEATURES + 1, triples->rows, triples->columns}}, YOKE_FLOAT32,
                             features);
}

static void compute_features(const struct triples *triples, int64_t index, int blur_passes,
                             float *restrict features)
{
    const int64_t pixels = triples->rows * triples->columns;
    const float *oldest = triple_at(triples, index), *middle = oldest + pixels, *last = middle + pixels;
    float *detail = features + DETAIL * pixels, *fine = features + FINE_DETAIL * pixels;
    for (int64_t i = 0; i < pixels; i++) {
        detail[i] = last[i] - last[0]; /* or rounding at 300 K would swamp it */
        features[RISE * pixels + i] = last[i] - middle[i];
        features[BEND * pixels + i] = (last[i] - middle[i]) - (middle[i] - oldest[i]);
    }
    frame_blur(detail, features + FEATURES * pixels, triples->rows, triples->columns, blur_passes, EDGE_OPEN);
    for (int64_t i = 0; i < pixels; i++)
        fine[i] = detail[i] = (last[i] - last[0]) - detail[i];
    frame_blur(fine, features + FEATURES * pixels, triples->rows, triples->columns, blur_passes, EDGE_OPEN);
    for (int64_t i = 0; i < pixels; i++)
        fine[i] = detail[i] - fine[i];
}

static void widen_range(struct input_range *range, const float *last_frame, const float *features,
                        int64_t pixels)
{
    for (int64_t i = 0; i < pixels; i++) {
        range->coldest = last_frame[i] < range->coldest ? last_frame[i] : range->coldest;
        range->hottest = last_frame[i] > range->hottest ? last_frame[i] : range->hottest;
        for (int f = 0; f < FEATURES; f++) {
            const double size = fabsf(features[f * pixels + i]);
            range->peaks[f] = size > range->peaks[f] ? size : range->peaks[f];
        }
    }
}

yoke_status scaling_measure(const struct scaling *scaling, const struct triples *triples,
                            struct input_range *range)
{
    const int64_t pixels = triples->rows * triples->columns;
    SCOPED_ARRAY features = {0};
    YOKE_TRY(create_features(triples, &features));
    *range =
        (struct input_range){.coldest = INFINITY, .hottest = -INFINITY, .noise = estimate_noise(triples)};
    for (int64_t index = 0; index < triples->count; index++) {
        compute_features(triples, index, scaling->blur_passes, features.data);
        widen_range(range, triple_at(triples, index) + (TRIPLE - 1) * pixels, features.data, pixels);
    }
    return YOKE_OK;
}

/* Of the features and the flux. */
struct moments {
    double means[FEATURES + 1], covariances[FEATURES + 1][FEATURES + 1];
};

static struct moments find_moments(const struct samples *samples, int blur_passes, float *features)
{
    enum { MOST = 257 }; /* a prime, so that no period in the samples' order biases the choice */
    const struct triples triples = triples_of(&samples->temperature);
    const int64_t pixels = triples.rows * triples.columns,
                  count = triples.count < MOST ? triples.count : MOST;
    struct moments moments = {0};
    for (int64_t n = 0; n < count; n++) {
        const int64_t index = n * triples.count / count;
        const float *flux = (const float *)samples->flux.data + index * pixels;
        compute_features(&triples, index, blur_passes, features);
        for (int64_t i = 0; i < pixels; i++) {
            const double values[] = {features[i], features[pixels + i], features[2 * pixels + i],
                                     features[3 * pixels + i], flux[i]};
            for (int a = 0; a <= FLUX; a++) {
                moments.means[a] += values[a];
                for (int b = 0; b <= FLUX; b++)
                    moments.covariances[a][b] += values[a] * values[b];
            }
        }
    }
    for (int a = 0; a <= FLUX; a++)
        moments.means[a] /= count * pixels;
    for (int a = 0; a <= FLUX; a++)
        for (int b = 0; b <= FLUX; b++)
            moments.covariances[a][b] =
                moments.covariances[a][b] / (count * pixels) - moments.means[a] * moments.means[b];
    return moments;
}

/* Gauss-Jordan elimination on the normal equations. A feature that adds nothing gets no weight. */
static void fit_flux(const struct moments *moments, double *weights)
{
    struct moments work = *moments;
    double(*rows)[FEATURES + 1] = work.covariances;
    bool useful[FEATURES];
    for (int pivot = 0; pivot < FEATURES; pivot++) {
        useful[pivot] = rows[pivot][pivot] > 1e-9 * fabs(moments->covariances[pivot][pivot]);
        for (int row = 0; row < FEATURES && useful[pivot]; row++) {
            const double factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
            for (int column = 0; column <= FLUX; column++)
                rows[row][column] -= factor * rows[pivot][column];
        }
    }
    weights[FEATURES] = moments->means[FLUX];
    for (int f = 0; f < FEATURES; f++) {
        weights[f] = useful[f] ? rows[f][FLUX] / rows[f][f] : 0;
        weights[FEATURES] -= weights[f] * moments->means[f];
    }
}

static double root_mean_square(const struct moments *moments, int which)
{
    const double square = moments->covariances[which][which] + moments->means[which] * moments->means[which];
    return square > 0 ? sqrt(square) : 1;
}

static double explained_variance(const struct moments *moments)
{
    double weights[FEATURES + 1], variance = 0;
    fit_flux(moments, weights);
    for (int f = 0; f < FEATURES; f++)
        variance += weights[f] * moments->covariances[f][FLUX];
    return variance;
}

yoke_status scaling_fit(const struct samples *samples, struct scaling *scaling, struct input_range *range)
{
    const struct triples triples = triples_of(&samples->temperature);
    SCOPED_ARRAY features = {0};
    YOKE_TRY(create_features(&triples, &features));
    /* The noisier the frames, the wider the blur that gives the best estimate. */
    *scaling = (struct scaling){.blur_passes = 1};
    struct moments moments = find_moments(samples, 1, features.data);
    for (; scaling->blur_passes < MAX_BLUR_PASSES; scaling->blur_passes *= 2) {
        const struct moments wider = find_moments(samples, 2 * scaling->blur_passes, features.data);
        if (!(explained_variance(&wider) > explained_variance(&moments)))
            break;
        moments = wider;
    }
    scaling->flux_scale = root_mean_square(&moments, FLUX);
    fit_flux(&moments, scaling->mix[0]);
    for (int f = 0; f <= FEATURES; f++)
        scaling->mix[0][f] /= scaling->flux_scale;
    scaling->mix[1][FINE_DETAIL] = 1 / root_mean_square(&moments, FINE_DETAIL);
    scaling->mix[2][RISE] = RISE_WEIGHT / root_mean_square(&moments, RISE);
    return scaling_measure(scaling, &triples, range);
}

/* Half the samples move by up to half a side. */
static void pad_frame(const float *from, int64_t rows, int64_t columns, bool shifted, int64_t sample,
                      float *to)
{
    struct random random = random_stream((struct random){0}, sample);
    const bool moves = shifted && random_below(&random, 2);
    const int64_t top = moves ? random_below(&random, rows) - rows / 2 : 0;
    const int64_t left = moves ? random_below(&random, columns) - columns / 2 : 0;
    frame_window(from, rows, columns, top, left, to, padded(rows), padded(columns));
}

yoke_status scaling_inputs(const struct scaling *scaling, const struct triples *triples, bool shifted,
                           yoke_array *inputs)
{
    const int64_t rows = triples->rows, columns = triples->columns, pixels = rows * columns;
    SCOPED_ARRAY storage = {0};
    YOKE_TRY(create_features(triples, &storage));
    YOKE_TRY(yoke_array_create(&(yoke_shape){4, {triples->count, CHANNELS, padded(rows), padded(columns)}},
                               YOKE_FLOAT32, inputs));
    float *features = storage.data, *mixed = features + FEATURES * pixels, *next = inputs->data;
    for (int64_t index = 0; index < triples->count; index++) {
        compute_features(triples, index, scaling->blur_passes, features);
        for (int channel = 0; channel < CHANNELS; channel++, next += padded(rows) * padded(columns)) {
            const double *mix = scaling->mix[channel];
            for (int64_t i = 0; i < pixels; i++)
                mixed[i] = mix[DETAIL] * features[DETAIL * pixels + i] +
                           mix[FINE_DETAIL] * features[FINE_DETAIL * pixels + i] +
                           mix[RISE] * features[RISE * pixels + i] + mix[BEND] * features[BEND * pixels + i] +
                           mix[FEATURES];
            pad_frame(mixed, rows, columns, shifted, index, next);
        }
    }
    return YOKE_OK;
}

yoke_status scaling_targets(const struct scaling *scaling, const yoke_array *flux, bool shifted,
                            yoke_array *targets)
{
    const int64_t count = flux->shape.size[0], rows = flux->shape.size[1], columns = flux->shape.size[2];
    YOKE_TRY(
        yoke_array_create(&(yoke_shape){3, {count, padded(rows), padded(columns)}}, YOKE_FLOAT32, targets));
    for (int64_t index = 0; index < count; index++)
        pad_frame((const float *)flux->data + index * rows * columns, rows, columns, shifted, index,
                  (float *)targets->data + index * padded(rows) * padded(columns));
    for (int64_t i = 0; i < count * padded(rows) * padded(columns); i++)
        ((float *)targets->data)[i] /= scaling->flux_scale;
    return YOKE_OK;
}

void scaling_flux(const struct scaling *scaling, const float *outputs, int64_t count, int64_t rows,
                  int64_t columns, float *flux)
{
    for (int64_t index = 0; index < count; index++)
        for (int64_t y = 0; y < rows; y++)
            for (int64_t x = 0; x < columns; x++)
                *flux++ = scaling->flux_scale * outputs[(index * padded(rows) + y) * padded(columns) + x];
}
