/* The transformer's kernels for OpenCL and CUDA. They follow kernel_language.h and arguments.h.
 * A group works on one row, or on one query of one head; its threads take turns along the columns. */

#define KEY_TILE 8
#define COLUMNS_IN_FLIGHT 8
#define FOR_MY_COLUMNS(j, count) _Pragma("unroll 4") for (int j = THREAD; j < (count); j += GROUP_SIZE)

DEVICE_FUNCTION long row_start(struct row_place place, long row)
{
    return place.offset + row * place.stride;
}

DEVICE_FUNCTION long token_start(struct token_place place, long sample, long head, long token)
{
    return place.offset + sample * place.sample_stride + head * place.head_stride +
           token * place.token_stride;
}

DEVICE_FUNCTION float activate(float x, long activation)
{
    if (activation == GELU)
        return 0.5F * x * (1 + erf(0.70710678F * x));
    if (activation == GELU_TANH)
        return 0.5F * x * (1 + tanh(0.79788456F * x * (1 + 0.044715F * x * x)));
    /* A comparison with NaN is false, so ReLU passes it on. */
    return activation == RELU && x < 0 ? 0 : x;
}

/* To nearest, and at a tie to even. */
DEVICE_FUNCTION unsigned short to_bfloat16(float value)
{
    union {
        float value;
        unsigned bits;
    } word;
    word.value = value;
    return isnan(value) ? 0x7fc0 : (word.bits + 0x7fff + (word.bits >> 16 & 1)) >> 16;
}

/* activation(values + bias + addend), in place, or in bfloat16 if there is an `out`.
 * A thread loads several columns before it stores any, so that the loads overlap. */
KERNEL finish_product(GLOBAL float *RESTRICT values, GLOBAL unsigned short *RESTRICT out,
                      GLOBAL const float *RESTRICT bias, GLOBAL const float *RESTRICT addend,
                      struct finish_arguments a)
{
    const long start = row_start(a.in, GROUP), out_start = row_start(a.out, GROUP);
    const long addend_start = row_start(a.addend, a.addend_period ? GROUP % a.addend_period : GROUP);
    for (int first = THREAD; first < a.columns; first += COLUMNS_IN_FLIGHT * GROUP_SIZE) {
        float sums[COLUMNS_IN_FLIGHT];
        UNROLL
        for (int i = 0, j = first; i < COLUMNS_IN_FLIGHT; i++, j += GROUP_SIZE)
            sums[i] = j < a.columns ? values[start + j] + (bias ? bias[a.bias.offset + j] : 0) +
                                          (addend ? addend[addend_start + j] : 0)
                                    : 0;
        UNROLL
        for (int i = 0, j = first; i < COLUMNS_IN_FLIGHT; i++, j += GROUP_SIZE) {
            const float result = activate(sums[i], a.activation);
            if (j < a.columns && out)
                out[out_start + j] = to_bfloat16(result);
            else if (j < a.columns)
                values[start + j] = result;
        }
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

KERNEL normalise(GLOBAL const float *in, GLOBAL float *out, GLOBAL float *sum, GLOBAL const float *gain,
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
        if (sum)
            sum[row_start(a.sum, GROUP) + j] = value;
        total += value;
    }
    const float mean = group_sum(total, totals) / a.width;
    FOR_MY_COLUMNS (j, a.width)
        square += (out[j] - mean) * (out[j] - mean);
    const float factor = 1 / sqrt(group_sum(square, squares) / a.width + a.epsilon);
    /* Not a return before the barriers, which PoCL miscompiles. */
    FOR_MY_COLUMNS (j, gain ? a.width : 0)
        out[j] = (out[j] - mean) * factor * gain[a.gain.offset + j] + shift[a.shift.offset + j];
}

/* Takes the keys a tile at a time. `out` holds the softmax-weighted mean of the values seen so far. */
KERNEL attend(GLOBAL const float *RESTRICT query, GLOBAL const float *RESTRICT key,
              GLOBAL const float *RESTRICT value, GLOBAL float *RESTRICT out, struct attend_arguments a)
{
    SHARED float terms[KEY_TILE][GROUP_SIZE + 1], partial_scores[GROUP_SIZE], scores[KEY_TILE];
    const unsigned token = (unsigned)GROUP % (unsigned)a.queries,
                   rest = (unsigned)GROUP / (unsigned)a.queries;
    const unsigned head = rest % (unsigned)a.heads, sample = rest / (unsigned)a.heads;
    const int key_stride = (int)a.key.token_stride, value_stride = (int)a.value.token_stride,
              depth = (int)a.depth, keys = a.causal ? (int)token + 1 : (int)a.keys;
    query += token_start(a.query, sample, head, token);
    key += token_start(a.key, sample, head, 0);
    value += token_start(a.value, sample, head, 0);
    out += token_start(a.out, sample, head, token);

    float peak = -INFINITY, total = 0;
    for (int first = 0; first < keys; first += KEY_TILE) {
        const int count = min(keys - first, KEY_TILE), skipped = first == 0 && a.first_key_zero;
        float sums[KEY_TILE] = {0}, weights[KEY_TILE], score = 0;
        FOR_MY_COLUMNS (j, depth) {
            UNROLL
            for (int i = 0; i < KEY_TILE; i++)
                sums[i] += i >= skipped && i < count ? query[j] * key[(first + i) * key_stride + j] : 0;
        }
        UNROLL
        for (int i = 0; i < KEY_TILE; i++)
            terms[i][THREAD] = sums[i];
        BARRIER();
        for (int i = 0; i < KEY_TILE; i++)
            score += terms[THREAD % KEY_TILE][THREAD / KEY_TILE * KEY_TILE + i];
        partial_scores[THREAD] = score;
        BARRIER();
        if (THREAD < KEY_TILE) {
            for (int i = KEY_TILE; i < GROUP_SIZE; i += KEY_TILE)
                score += partial_scores[THREAD + i];
            scores[THREAD] = THREAD < count ? score * a.scale : -INFINITY;
        }
        BARRIER();

        float new_peak = peak;
        for (int i = 0; i < KEY_TILE; i++)
            new_peak = fmax(new_peak, scores[i]);
        const float earlier = total * exp(peak - new_peak);
        peak = new_peak;
        total = earlier;
        UNROLL
        for (int i = 0; i < KEY_TILE; i++) {
            weights[i] = exp(scores[i] - peak);
            total += weights[i];
        }
        const float scale = 1 / total;
        FOR_MY_COLUMNS (j, depth) {
            float sum = first > 0 ? earlier * out[j] : 0;
            UNROLL
            for (int i = 0; i < KEY_TILE; i++)
                sum += i < count ? weights[i] * value[(first + i) * value_stride + j] : 0;
            out[j] = sum * scale;
        }
    }
}
