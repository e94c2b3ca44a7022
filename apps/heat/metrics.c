/* SSIM, the errors in flux and in power, and the thin-foil formula that a network has to beat. */
#include "metrics.h"

#include "frame.h"

#include <string.h>

#define WINDOW 7
#define MAX_FORMULA_BLUR_PASSES 64

struct window_sums {
    double a, b, squares, products;
};

static struct window_sums sum_column(const float *a, const float *b, int64_t columns)
{
    struct window_sums sums = {0};
    for (int64_t i = 0; i < WINDOW * columns; i += columns) {
        const double x = a[i], y = b[i];
        sums =
            (struct window_sums){sums.a + x, sums.b + y, sums.squares + x * x + y * y, sums.products + x * y};
    }
    return sums;
}

static double window_ssim(const struct window_sums columns[WINDOW], double data_range)
{
    const double n = WINDOW * WINDOW, c1 = 1e-4 * data_range * data_range, c2 = 9 * c1;
    struct window_sums sums = {0};
    for (const struct window_sums *next = columns; next < columns + WINDOW; next++)
        sums = (struct window_sums){sums.a + next->a, sums.b + next->b, sums.squares + next->squares,
                                    sums.products + next->products};
    const double a = sums.a / n, b = sums.b / n;
    const double variances = (sums.squares - n * (a * a + b * b)) / (n - 1),
                 covariance = (sums.products - n * a * b) / (n - 1);
    return (2 * a * b + c1) * (2 * covariance + c2) / ((a * a + b * b + c1) * (variances + c2));
}

double ssim(const float *a, const float *b, int64_t rows, int64_t columns, double data_range)
{
    double total = 0;
    for (int64_t y = 0; y + WINDOW <= rows; y++) {
        struct window_sums latest[WINDOW];
        for (int64_t x = 0; x < columns; x++) {
            latest[x % WINDOW] = sum_column(a + y * columns + x, b + y * columns + x, columns);
            total += x >= WINDOW - 1 ? window_ssim(latest, data_range) : 0;
        }
    }
    return total / ((rows - WINDOW + 1) * (columns - WINDOW + 1));
}

static double relative_error(const yoke_array *truth, const yoke_array *predicted)
{
    const float *expected = truth->data, *actual = predicted->data;
    double errors = 0, squares = 0;
    for (int64_t i = 0, count = yoke_shape_count(&truth->shape); i < count; i++) {
        const double error = (double)actual[i] - expected[i];
        errors += error * error;
        squares += (double)expected[i] * expected[i];
    }
    return squares > 0 ? sqrt(errors / squares) : NAN;
}

struct score score_flux(const yoke_array *truth, const yoke_array *predicted)
{
    const int64_t *size = truth->shape.size, pixels = size[1] * size[2];
    const float *expected = truth->data, *actual = predicted->data;
    float low = expected[0], high = expected[0];
    for (int64_t i = 0; i < size[0] * pixels; i++) {
        low = expected[i] < low ? expected[i] : low;
        high = expected[i] > high ? expected[i] : high;
    }
    double similarities = 0, powers = 0, power_errors = 0;
    for (int64_t frame = 0; frame < size[0]; frame++, expected += pixels, actual += pixels) {
        double power = 0, predicted_power = 0;
        for (int64_t i = 0; i < pixels; i++) {
            power += expected[i];
            predicted_power += actual[i];
        }
        powers += fabs(power);
        power_errors += fabs(predicted_power - power);
        similarities += high > low ? ssim(expected, actual, size[1], size[2], (double)high - low) : NAN;
    }
    return (struct score){similarities / size[0], relative_error(truth, predicted),
                          powers > 0 ? power_errors / powers : NAN};
}

/* q = q_i - rho c d dT/dt + k d laplacian(T) */
static yoke_status apply_formula(const struct conditions *conditions, const struct samples *samples,
                                 yoke_array *result)
{
    const struct triples triples = triples_of(&samples->temperature);
    const int64_t rows = triples.rows, columns = triples.columns;
    const double depth = conditions->terms[THICKNESS][0], pixel = conditions->terms[PIXEL][0];
    const double storage = conditions->terms[DENSITY][0] * depth / conditions->terms[FRAME_INTERVAL][0];
    YOKE_TRY(yoke_array_create(&samples->flux.shape, YOKE_FLOAT32, result));
    float *flux = result->data;
    for (int64_t index = 0; index < triples.count; index++) {
        const float *last = triple_at(&triples, index) + (TRIPLE - 1) * rows * columns;
        for (int64_t y = 0; y < rows; y++)
            for (int64_t x = 0; x < columns; x++, last++) {
                const double kelvin = *last, rise = kelvin - last[-rows * columns];
                const double curvature = (double)last[x > 0 ? -1 : 0] + last[x + 1 < columns] +
                                         last[y > 0 ? -columns : 0] + last[y + 1 < rows ? columns : 0] -
                                         4 * kelvin;
                *flux++ =
                    conditions->terms[HEATING][0] -
                    storage * condition_at(conditions, HEAT_CAPACITY, kelvin) * rise +
                    condition_at(conditions, CONDUCTIVITY, kelvin) * depth * curvature / (pixel * pixel);
            }
    }
    return YOKE_OK;
}

static yoke_status blur_all(yoke_array *flux, int passes)
{
    const int64_t *size = flux->shape.size;
    SCOPED_ARRAY spare = {0};
    YOKE_TRY(yoke_array_create(&(yoke_shape){2, {size[1], size[2]}}, YOKE_FLOAT32, &spare));
    for (int64_t frame = 0; frame < size[0]; frame++)
        frame_blur((float *)flux->data + frame * size[1] * size[2], spare.data, size[1], size[2], passes,
                   EDGE_INSULATED);
    return YOKE_OK;
}

static yoke_status tune_formula(const struct conditions *conditions, const struct samples *samples,
                                int *passes)
{
    SCOPED_ARRAY flux = {0};
    YOKE_TRY(apply_formula(conditions, samples, &flux));
    double best = relative_error(&samples->flux, &flux);
    for (*passes = 0; *passes < MAX_FORMULA_BLUR_PASSES; ++*passes) {
        YOKE_TRY(blur_all(&flux, 1));
        const double error = relative_error(&samples->flux, &flux);
        if (!(error < best))
            break;
        best = error;
    }
    return YOKE_OK;
}

yoke_status score_with_baselines(const struct conditions *conditions, const struct samples *tuning,
                                 const struct samples *samples, const yoke_array *predicted,
                                 struct scores *scores)
{
    SCOPED_ARRAY baseline = {0};
    YOKE_TRY(yoke_array_create(&samples->flux.shape, YOKE_FLOAT32, &baseline));
    memset(baseline.data, 0, yoke_shape_count(&baseline.shape) * sizeof(float));
    *scores = (struct scores){
        score_flux(&samples->flux, predicted), {NAN, NAN, NAN}, score_flux(&samples->flux, &baseline), 0};
    yoke_array_free(&baseline);
    if (count_known(conditions) < QUANTITIES)
        return YOKE_OK;
    YOKE_TRY(tune_formula(conditions, tuning, &scores->formula_blur_passes));
    YOKE_TRY(apply_formula(conditions, samples, &baseline));
    YOKE_TRY(blur_all(&baseline, scores->formula_blur_passes));
    scores->formula = score_flux(&samples->flux, &baseline);
    return YOKE_OK;
}

static void print_score(const char *name, const struct score *score)
{
    printf("          %-18s %6.4f %15.4f %12.4f\n", name, score->ssim, score->relative_error,
           score->power_error);
}

void scores_print(const struct scores *scores)
{
    printf("          %-18s %6s %15s %12s\n", "", "SSIM", "relative error", "power error");
    print_score("network", &scores->network);
    if (!isnan(scores->formula.relative_error))
        print_score(scores->formula_blur_passes ? "formula, smoothed" : "formula", &scores->formula);
    print_score("all zeros", &scores->zero);
}

static json_t *score_to_json(const struct score *score)
{
    return json_pack("{so so so}", "ssim", json_finite(score->ssim), "relative_error",
                     json_finite(score->relative_error), "power_error", json_finite(score->power_error));
}

void scores_add_to_json(const struct scores *scores, json_t *report)
{
    json_auto_t *network = score_to_json(&scores->network);
    json_object_update(report, network);
    json_object_set_new(report, "baselines",
                        json_pack("{so so}", "formula", score_to_json(&scores->formula), "zero",
                                  score_to_json(&scores->zero)));
}
