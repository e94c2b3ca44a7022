/* Attention on the CPU: dot products for a few queries; attention_lanes.c takes many. */
#include "kernels.h"

#include <math.h>
#include <stdlib.h>

#define MIN_LANE_QUERIES 8
#define QUERY_AHEAD_FLOATS 1024
#define KEY_GROUP 4
#define VALUE_VECTORS 4

static struct rows head_rows(struct tokens tokens, int64_t sample, int64_t head)
{
    return (struct rows){tokens.buffer,
                         tokens.offset + sample * tokens.sample_stride + head * tokens.head_stride,
                         tokens.token_stride};
}

/* `scores` has room for a whole number of vectors. */
static void softmax(float *scores, int64_t count, float scale)
{
    vector peaks = broadcast(-INFINITY), totals = {0};
    for (int64_t j = 0; j < count; j += LANES) {
        const vector score = load(scores + j);
        peaks = choose(first_lanes(count - j) & (score > peaks), score, peaks);
    }
    float peak = peaks[0];
    for (int i = 1; i < LANES && i < count; i++)
        peak = peaks[i] > peak ? peaks[i] : peak;
    for (int64_t j = 0; j < count; j += LANES) {
        const vector_bits live = first_lanes(count - j);
        const vector weight = keep(live, exp_of_nonpositive(keep(live, load(scores + j) - peak) * scale));
        totals += weight;
        store(scores + j, weight);
    }
    const float factor = 1 / sum_lanes(totals);
    for (int64_t j = 0; j < count; j += LANES)
        store(scores + j, load(scores + j) * factor);
}

INLINE void score_keys(const float *query, struct rows keys, int64_t first, int count, int64_t depth,
                       float *scores)
{
    vector sums[KEY_GROUP] = {0};
    for (int64_t d = 0; d < depth; d += LANES) {
        __builtin_prefetch(query + d + QUERY_AHEAD_FLOATS, 0, 2);
        const vector part = load_up_to(query + d, depth - d);
        UNROLLED
        for (int j = 0; j < count; j++)
            sums[j] += part * load_up_to(row_at(keys, first + j) + d, depth - d);
    }
    UNROLLED
    for (int j = 0; j < count; j++)
        scores[first + j] = sum_lanes(sums[j]);
}

INLINE void mix_values(const float *weights, struct rows values, int64_t keys, int64_t first, int vectors,
                       int64_t count, float *out)
{
    vector sums[VALUE_VECTORS] = {0};
    for (int64_t j = 0; j < keys; j++) {
        UNROLLED
        for (int i = 0; i < vectors; i++)
            sums[i] += weights[j] * load_up_to(row_at(values, j) + first + i * LANES, count);
    }
    UNROLLED
    for (int i = 0; i < vectors; i++)
        store_up_to(out + first + i * LANES, sums[i], count);
}

static void attend_directly(const struct attention *attention, const struct head *head, float *scores,
                            int64_t stride)
{
    const int64_t depth = attention->depth;
    /* Three loops, not one, so that the queries' long chains of dependent operations overlap. */
    for (int64_t i = 0; i < attention->queries; i++) {
        const float *query = row_at(head->query, i);
        const int64_t keys = keys_seen(attention, i);
        int64_t j = attention->first_key_zero;
        scores[i * stride] = 0;
        for (; j + KEY_GROUP <= keys; j += KEY_GROUP)
            score_keys(query, head->key, j, KEY_GROUP, depth, scores + i * stride);
        for (; j < keys; j++)
            score_keys(query, head->key, j, 1, depth, scores + i * stride);
    }
    for (int64_t i = 0; i < attention->queries; i++)
        softmax(scores + i * stride, keys_seen(attention, i), attention->scale);
    for (int64_t i = 0; i < attention->queries; i++) {
        float *out = row_at(head->out, i);
        const int64_t keys = keys_seen(attention, i);
        int64_t d = 0;
        for (; d + VALUE_VECTORS * LANES <= depth; d += VALUE_VECTORS * LANES)
            mix_values(scores + i * stride, head->value, keys, d, VALUE_VECTORS, LANES, out);
        for (; d < depth; d += LANES)
            mix_values(scores + i * stride, head->value, keys, d, 1, depth - d, out);
    }
}

static yoke_status reserve_space(struct station *station, int64_t floats)
{
    struct cpu_state *state = station->state;
    if (floats <= state->attention_floats)
        return YOKE_OK;
    station->backend->release(station, state->attention_space);
    state->attention_space = NULL;
    state->attention_floats = 0;
    YOKE_TRY(station->backend->allocate(station, floats, (void **)&state->attention_space));
    state->attention_floats = floats;
    return YOKE_OK;
}

yoke_status cpu_attend(struct station *station, const struct attention *attention)
{
    struct cpu_state *state = station->state;
    const int64_t stride = padded_stride(attention->keys);
    const bool in_lanes = attention->queries >= MIN_LANE_QUERIES;
    YOKE_TRY(
        reserve_space(station, in_lanes ? lane_attention_floats(attention) : attention->queries * stride));
    for (int64_t s = 0; s < attention->samples; s++)
        for (int64_t h = 0; h < attention->heads; h++) {
            const struct head head = {head_rows(attention->query, s, h), head_rows(attention->key, s, h),
                                      head_rows(attention->value, s, h), head_rows(attention->out, s, h)};
            if (in_lanes)
                attend_in_lanes(attention, &head, state->attention_space);
            else
                attend_directly(attention, &head, state->attention_space, stride);
        }
    return YOKE_OK;
}
