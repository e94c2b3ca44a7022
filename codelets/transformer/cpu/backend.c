/* The CPU back end: its memory, its row-wise operations and its table. */
#include "kernels.h"

#include "codelets/host_memory.h"

#include <math.h>
#include <unistd.h>

static yoke_status allocate(struct station *station, int64_t floats, void **buffer)
{
    (void)station;
    return host_allocate(floats * sizeof(float), buffer);
}

static void release(struct station *station, void *buffer)
{
    (void)station;
    host_release(buffer);
}

static yoke_status open_station(struct station *station)
{
    YOKE_TRY(host_allocate(sizeof(struct cpu_state), &station->state));
    struct cpu_state *state = station->state;
    state->cache_bytes = larger(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10);
    state->attention_space = NULL;
    state->attention_floats = 0;
    station->precision = precision_offered(station->precision);
    return YOKE_OK;
}

static void close_station(struct station *station)
{
    struct cpu_state *state = station->state;
    host_release(state->attention_space);
    host_release(state);
}

static int64_t stored_floats(const struct station *station, const struct tensor *tensor)
{
    return tensor->is_matrix ? packed_floats(tensor->rows, tensor->columns, tensor_precision(station, tensor))
                             : tensor->rows * tensor->columns;
}

static struct packed_matrix stored_matrix(const struct station *station, const struct tensor *tensor)
{
    return packed_view(station->tensors[tensor->id], tensor->rows, tensor->columns,
                       tensor_precision(station, tensor));
}

static yoke_status store_tensor(struct station *station, const struct tensor *tensor, const float *values)
{
    if (!tensor->is_matrix) {
        memcpy(station->tensors[tensor->id], values, tensor->rows * tensor->columns * sizeof *values);
        return YOKE_OK;
    }
    const struct packed_matrix matrix = stored_matrix(station, tensor);
    pack_matrix(&matrix, values, tensor->columns);
    return YOKE_OK;
}

static yoke_status multiply(struct station *station, const struct product *product)
{
    const struct packed_matrix matrix = stored_matrix(station, product->weight);
    multiply_packed(station->state, &matrix, product);
    return YOKE_OK;
}

static void normalise_row(const struct normalisation *norm, int64_t row)
{
    const float *in = row_at(norm->in, row);
    float *out = row_at(norm->out, row), *sum = norm->sum.buffer ? row_at(norm->sum, row) : NULL;
    const int64_t width = norm->width;
    vector totals = {0}, squares = {0};
    for (int64_t j = 0; j < width; j += LANES) {
        vector value = load_up_to(in + j, width - j);
        for (int64_t term = 1; term < norm->terms; term++)
            value += load_up_to(in + term * norm->term_stride + j, width - j);
        totals += value;
        store_up_to(out + j, value, width - j);
        if (sum)
            store_up_to(sum + j, value, width - j);
    }
    if (!norm->gain.buffer)
        return;
    const float mean = sum_lanes(totals) / (float)width;
    for (int64_t j = 0; j < width; j += LANES) {
        const vector centred = keep(first_lanes(width - j), load_up_to(out + j, width - j) - mean);
        squares += centred * centred;
    }
    const float factor = 1 / sqrtf(sum_lanes(squares) / (float)width + norm->epsilon);
    const float *gain = row_at(norm->gain, 0), *shift = row_at(norm->shift, 0);
    for (int64_t j = 0; j < width; j += LANES) {
        const int64_t count = width - j;
        const vector standard = (load_up_to(out + j, count) - mean) * factor;
        store_up_to(out + j, standard * load_up_to(gain + j, count) + load_up_to(shift + j, count), count);
    }
}

static yoke_status normalise(struct station *station, const struct normalisation *norm)
{
    (void)station;
    for (int64_t i = 0; i < norm->rows; i++)
        normalise_row(norm, i);
    return YOKE_OK;
}

static yoke_status subtract(struct station *station, const struct difference *difference)
{
    (void)station;
    for (int64_t i = 0; i < difference->rows; i++)
        for (int64_t j = 0; j < difference->columns; j += LANES) {
            const int64_t count = difference->columns - j;
            vector value = load_up_to(row_at(difference->left, i) + j, count);
            if (difference->right.buffer)
                value -= load_up_to(row_at(difference->right, i) + j, count);
            store_up_to(row_at(difference->out, i) + j, value, count);
        }
    return YOKE_OK;
}

const struct backend VARIANT_NAME(cpu_backend) = {
    .open = open_station,
    .close = close_station,
    .allocate = allocate,
    .release = release,
    .stored_floats = stored_floats,
    .store = store_tensor,
    .multiply = multiply,
    .attend = cpu_attend,
    .normalise = normalise,
    .subtract = subtract,
};
