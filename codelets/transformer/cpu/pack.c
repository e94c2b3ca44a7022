/* Scales weights and inputs to one size, and lays them out for the tile kernel. */
#include "kernels.h"

#include <math.h>

static int64_t padded(int64_t count)
{
    return divide_up(count, PANEL_COLUMNS) * PANEL_COLUMNS;
}

int64_t packed_floats(int64_t outputs, int64_t inputs, yoke_precision precision)
{
    return padded(outputs) * (divide_up(inputs, inputs_in_word(precision)) + 1) + padded(inputs);
}

struct packed_matrix packed_view(float *storage, int64_t outputs, int64_t inputs, yoke_precision precision)
{
    const int64_t words = divide_up(inputs, inputs_in_word(precision));
    float *output_scales = storage + padded(outputs) * words;
    return (struct packed_matrix){
        outputs, inputs, words, precision, storage, output_scales, output_scales + padded(outputs)};
}

/* The power of two nearest to `size`, kept within 2^-100 and 2^100 so that its inverse is a float too. */
static float power_of_two(float size)
{
    const float scaled = size * (float)M_SQRT2;
    int32_t bits;
    memcpy(&bits, &scaled, sizeof bits);
    bits = (int32_t)smaller(larger(bits >> 23 & 255, 127 - 100), 127 + 100) << 23;
    memcpy(&size, &bits, sizeof size);
    return size;
}

/* The power of two nearest to the mean of |values * factors|; `factors` may be NULL. */
INLINE float typical_size(const float *values, const float *factors, int64_t count)
{
    vector sums[4] = {0};
    for (int64_t start = 0; start < count; start += 4 * LANES) {
        UNROLLED
        for (int i = 0; i < 4; i++) {
            const int64_t k = start + i * LANES;
            if (k < count)
                sums[i] += magnitude(load_up_to(values + k, count - k) *
                                     (factors ? load_up_to(factors + k, count - k) : broadcast(1)));
        }
    }
    return power_of_two(sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3])) / (float)count);
}

/* Leaves the inverses of the input scales. For floats their signs vary, so that pair sums stay small even if
 * the inputs or the weights all have one sign. */
static void find_input_factors(const struct packed_matrix *matrix, const float *values, int64_t stride)
{
    const int64_t inputs = matrix->inputs;
    float *sizes = matrix->input_scales;
    memset(sizes, 0, padded(inputs) * sizeof *sizes);
    for (int64_t n = 0; n < matrix->outputs; n++) {
        const float *row = values + n * stride;
        const float factor = 1 / typical_size(row, NULL, inputs);
        for (int64_t k = 0; k < inputs; k += LANES)
            store(sizes + k, load(sizes + k) + magnitude(load_up_to(row + k, inputs - k)) * factor);
    }
    for (int64_t k = 0; k < inputs; k++) {
        const float size = sizes[k] / (float)matrix->outputs;
        sizes[k] = matrix->precision == YOKE_PRECISION_INT8
                       ? 1 / (size + SMALLEST_SCALE)
                       : (__builtin_parityll(k) ? -1.0F : 1.0F) / power_of_two(size);
    }
}

static float output_scale(const struct packed_matrix *matrix, const float *row)
{
    const int64_t inputs = matrix->inputs;
    if (matrix->precision != YOKE_PRECISION_INT8)
        return typical_size(row, matrix->input_scales, inputs);
    vector sizes = {0};
    for (int64_t k = 0; k < inputs; k += LANES)
        sizes = greatest(sizes, magnitude(load_up_to(row + k, inputs - k) * load(matrix->input_scales + k)));
    return greatest_lane(sizes) / 127 + SMALLEST_SCALE;
}

/* A vector of an output's words, from input `first`. Weights past the end are zero. */
INLINE vector scaled_words(const struct packed_matrix *matrix, yoke_precision precision, const float *row,
                           int64_t first, float factor)
{
    vector words = {0};
    UNROLLED
    for (int part = 0; part < inputs_in_word(precision); part++) {
        const int64_t k = first + part * LANES, count = matrix->inputs - k;
        if (count <= 0)
            break;
        const vector weights = load_up_to(row + k, count) * load(matrix->input_scales + k) * factor;
        if (precision == YOKE_PRECISION_INT8)
            store_low_bytes((vector_bytes *)&words + part, weights + ROUNDER);
        else if (precision == YOKE_PRECISION_BFLOAT16)
            store_bfloat16((vector_halves *)&words + part, weights);
        else
            words = weights;
    }
    return words;
}

/* One vector's worth of outputs, from `first`. Those past the end are zero. */
INLINE void pack_outputs(yoke_precision precision, const struct packed_matrix *matrix, const float *values,
                         int64_t stride, int64_t first)
{
    const int64_t words = matrix->words, count = matrix->outputs - first;
    for (int i = 0; i < LANES; i++)
        matrix->output_scales[first + i] =
            i < count ? output_scale(matrix, values + (first + i) * stride) : 1;
    const vector factors = 1 / load(matrix->output_scales + first);

    float *panel = matrix->panels + first / PANEL_COLUMNS * PANEL_COLUMNS * words + first % PANEL_COLUMNS;
    for (int64_t k = 0; k < words; k += LANES) {
        vector block[LANES];
        UNROLLED
        for (int i = 0; i < LANES; i++)
            block[i] = i < count ? scaled_words(matrix, precision, values + (first + i) * stride,
                                                k * inputs_in_word(precision), factors[i])
                                 : (vector){0};
        transpose(block);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            if (k + i < words)
                store(panel + (k + i) * PANEL_COLUMNS, block[i]);
    }
}

void pack_matrix(const struct packed_matrix *matrix, const float *values, int64_t stride)
{
    find_input_factors(matrix, values, stride);
    for (int64_t first = 0; first < padded(matrix->outputs); first += LANES)
        FOR_PRECISION(matrix->precision, pack_outputs, matrix, values, stride, first);
    for (int64_t k = 0; k < matrix->inputs; k++)
        matrix->input_scales[k] = 1 / matrix->input_scales[k];
}

/* The sum of values[k] * values[k + 1] over the k that start a whole group of three. */
static float pair_sum(const float *values, int64_t count)
{
    const int64_t end = count - count % 3;
    vector_bits starts[3];
    vector sums[3] = {0};
    UNROLLED
    for (int i = 0; i < 3 * LANES; i++)
        starts[i / LANES][i % LANES] = i % 3 == 0 ? -1 : 0;
    for (int64_t start = 0; start < end; start += 3 * LANES) {
        UNROLLED
        for (int i = 0; i < 3; i++) {
            const int64_t k = start + i * LANES;
            if (k < end)
                sums[i] += load_up_to(values + k, end - k) * load_up_to(values + k + 1, end - k - 1);
        }
    }
    return sum_lanes(keep(starts[0], sums[0]) + keep(starts[1], sums[1]) + keep(starts[2], sums[2]));
}

void pack_input_row(struct input_block *block, int64_t slot, const struct input_row *row, bool winograd)
{
    const float *values = row->values, *scales = row->scales, *next = row->next_values;
    const int64_t depth = row->depth;
    const float scale = winograd ? typical_size(values, scales, depth) : 1, factor = 1 / scale;
    float *packed = block->values[slot];
    for (int64_t k = 0; k < depth; k += LANES) {
        __builtin_prefetch(next + k, 0, 2);
        store(packed + k, load_up_to(values + k, depth - k) * load_up_to(scales + k, depth - k) * factor);
    }
    block->scales[slot] = scale;
    block->shifts[slot] = 1;
    block->pair_sums[slot] = winograd ? pair_sum(packed, depth) : 0;
}

int64_t count_nonzeros(const struct input_row *row)
{
    vector counts = {0};
    for (int64_t k = 0; k < row->depth; k += LANES)
        counts += keep(load_up_to(row->values + k, row->depth - k) != 0, broadcast(1));
    return (int64_t)sum_lanes(counts);
}

void pack_sparse_row(struct input_block *block, int64_t slot, const struct input_row *row)
{
    const float *values = row->values;
    uint16_t *positions = block->positions[slot];
    int count = 0;
#pragma GCC unroll 4
    for (int64_t k = 0, depth = row->depth; k < depth; k++) {
        positions[count] = k;
        count += values[k] != 0;
    }
    for (int i = 0; i < count; i++)
        block->values[slot][i] = values[positions[i]] * row->scales[positions[i]];
    memset(positions + count, 0, SPARSE_AHEAD * sizeof *positions);
    block->nonzeros[slot] = count;
    block->scales[slot] = 1;
    block->shifts[slot] = block->pair_sums[slot] = 0;
}
