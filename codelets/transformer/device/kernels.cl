/* The transformer's kernels for OpenCL and CUDA. They follow kernel_language.h and arguments.h.
 * A group works on one row, or on one query of one head; its threads take turns along the columns. */

#define KEY_TILE 8
#define FOR_MY_COLUMNS(j, count) for (long j = THREAD; j < (count); j += GROUP_SIZE)

DEVICE_FUNCTION long row_start(struct row_place place, long row)
{
    return place.offset + row * place.stride;
}

DEVICE_FUNCTION long token_start(struct token_place place, long sample, long head, long token)
{
    return place.offset + sample * place.sample_stride + head * place.head_stride +
           token * place.token_stride;
}

KERNEL finish_product(GLOBAL float *out, GLOBAL const float *bias, GLOBAL const float *addend,
                      struct finish_arguments a)
{
    const long start = row_start(a.out, GROUP);
    const long addend_start = row_start(a.addend, a.addend_period ? GROUP % a.addend_period : GROUP);
    FOR_MY_COLUMNS (j, a.columns) {
        float value = out[start + j];
        if (bias)
            value += bias[a.bias.offset + j];
        if (addend)
            value += addend[addend_start + j];
        /* A comparison with NaN is false, so ReLU passes it on. */
        out[start + j] = a.relu && value < 0 ? 0 : value;
    }
}

KERNEL subtract(GLOBAL const float *left, GLOBAL const float *right, GLOBAL float *out,
                struct subtract_arguments a)
{
    FOR_MY_COLUMNS (j, a.columns)
        out[row_start(a.out, GROUP) + j] =
            left[row_start(a.left, GROUP) + j] - (right ? right[row_start(a.right, GROUP) + j] : 0);
}

/* Every thread gets the sum of all threads' values, added in the same order. */
DEVICE_FUNCTION float group_sum(float value, SHARED_POINTER float *values)
{
    values[THREAD] = value;
    BARRIER();
    float sum = 0;
    for (int i = 0; i < GROUP_SIZE; i++)
        sum += values[i];
    return sum;
}

KERNEL normalise(GLOBAL const float *in, GLOBAL float *out, GLOBAL const float *gain,
                 GLOBAL const float *shift, struct normalise_arguments a)
{
    SHARED float totals[GROUP_SIZE], squares[GROUP_SIZE];
    in += row_start(a.in, GROUP);
    out += row_start(a.out, GROUP);
    float total = 0, square = 0;
    FOR_MY_COLUMNS (j, a.width) {
        float value = 0;
        for (long term = 0; term < a.terms; term++)
            value += in[term * a.term_stride + j];
        out[j] = value;
        total += value;
    }
    const float mean = group_sum(total, totals) / a.width;
    FOR_MY_COLUMNS (j, a.width)
        square += (out[j] - mean) * (out[j] - mean);
    const float factor = 1 / sqrt(group_sum(square, squares) / a.width + a.epsilon);
    FOR_MY_COLUMNS (j, a.width)
        out[j] = (out[j] - mean) * factor * gain[a.gain.offset + j] + shift[a.shift.offset + j];
}

/* Takes the keys a tile at a time. `out` holds the softmax-weighted mean of the values seen so far. */
KERNEL attend(GLOBAL const float *query, GLOBAL const float *key, GLOBAL const float *value,
              GLOBAL float *out, struct attend_arguments a)
{
    SHARED float partial_scores[KEY_TILE][GROUP_SIZE + 1], scores[KEY_TILE];
    const long token = GROUP % a.queries, head = GROUP / a.queries % a.heads;
    const long sample = GROUP / a.queries / a.heads;
    query += token_start(a.query, sample, head, token);
    key += token_start(a.key, sample, head, 0);
    value += token_start(a.value, sample, head, 0);
    out += token_start(a.out, sample, head, token);

    float peak = -INFINITY, total = 0;
    for (long first = 0; first < a.keys; first += KEY_TILE) {
        const int count = a.keys - first < KEY_TILE ? (int)(a.keys - first) : KEY_TILE;
        for (int i = 0; i < count; i++) {
            float sum = 0;
            FOR_MY_COLUMNS (j, first + i < a.first_key_zero ? 0 : a.depth)
                sum += query[j] * key[(first + i) * a.key.token_stride + j];
            partial_scores[i][THREAD] = sum;
        }
        BARRIER();
        if (THREAD < count) {
            float sum = 0;
            for (int i = 0; i < GROUP_SIZE; i++)
                sum += partial_scores[THREAD][i];
            scores[THREAD] = sum * a.scale;
        }
        BARRIER();

        float new_peak = peak, weights[KEY_TILE];
        for (int i = 0; i < count; i++)
            new_peak = fmax(new_peak, scores[i]);
        const float earlier = total * exp(peak - new_peak);
        peak = new_peak;
        total = earlier;
        for (int i = 0; i < KEY_TILE; i++) {
            weights[i] = i < count ? exp(scores[i] - peak) : 0;
            total += weights[i];
        }
        FOR_MY_COLUMNS (j, a.depth) {
            float sum = first > 0 ? earlier * out[j] : 0;
            for (int i = 0; i < KEY_TILE; i++)
                if (i < count)
                    sum += weights[i] * value[(first + i) * a.value.token_stride + j];
            out[j] = sum / total;
        }
    }
}
