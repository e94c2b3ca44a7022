/* Attention for many queries, one in each lane of a vector. Keys and values are then read where they lie,
 * softmax never works across lanes, and a head of any depth fills the vectors. */
#include "kernels.h"

#include <math.h>

#define BATCH_VECTORS 2
#define BATCH_QUERIES (BATCH_VECTORS * LANES)
#define MOST_SUMS (VECTOR_REGISTERS / 4)

/* One number for each query of a batch. */
typedef vector lanes[BATCH_VECTORS];

/* Entry (i, k) is values[i * stride + k * step]. */
struct strided {
    const float *values;
    int64_t stride, step;
};

int64_t lane_attention_floats(const struct attention *attention)
{
    return (attention->keys + divide_up(attention->depth, LANES) * LANES) * BATCH_QUERIES;
}

INLINE void sum_products(int vectors, int count, struct strided a, lanes *in, struct range terms, lanes *out)
{
    vector sums[MOST_SUMS][BATCH_VECTORS] = {0};
    for (int64_t k = terms.first; k < terms.first + terms.count; k++) {
        UNROLLED
        for (int i = 0; i < count; i++) {
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[i][v] += a.values[i * a.stride + k * a.step] * in[k][v];
        }
    }
    UNROLLED
    for (int i = 0; i < count; i++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            out[i][v] = terms.first > 0 ? out[i][v] + sums[i][v] : sums[i][v];
    }
}

/* out[i] = the sum over k of a(i, k) in[k]. Long sums go in blocks, which keeps their error small. */
INLINE void multiply_lanes(int vectors, struct strided a, int64_t count, lanes *in, int64_t terms, lanes *out)
{
    const int64_t blocks = divide_up(terms, BLOCK_DEPTH);
    for (int64_t block = 0; block < blocks; block++) {
        const struct range part = even_part(terms, block, blocks);
        struct strided rest = a;
        int64_t i = 0;
        for (; i + MOST_SUMS <= count; i += MOST_SUMS, rest.values += MOST_SUMS * a.stride)
            sum_products(vectors, MOST_SUMS, rest, in, part, out + i);
        for (; i + 2 <= count; i += 2, rest.values += 2 * a.stride)
            sum_products(vectors, 2, rest, in, part, out + i);
        if (i < count)
            sum_products(vectors, 1, rest, in, part, out + i);
    }
}

/* Of vector v, whose first lane sees `seen` keys; each later lane sees one more, up to `keys`. */
INLINE void softmax_lanes(lanes *scores, int v, int64_t seen, int64_t keys, float scale)
{
    vector peak = broadcast(-INFINITY), totals[LANES] = {0};
#pragma GCC unroll 4
    for (int64_t j = 0; j < seen; j++)
        peak = greatest(scores[j][v], peak);
    for (int64_t j = seen; j < keys; j++)
        peak = choose(first_lanes(j - seen + 1), peak, greatest(scores[j][v], peak));
    for (int64_t j = 0; j < seen; j++) {
        scores[j][v] = exp_of_nonpositive((scores[j][v] - peak) * scale);
        totals[j % LANES] += scores[j][v];
    }
    for (int64_t j = seen; j < keys; j++) {
        const vector_bits live = ~first_lanes(j - seen + 1);
        scores[j][v] = keep(live, exp_of_nonpositive(keep(live, scores[j][v] - peak) * scale));
        totals[j % LANES] += scores[j][v];
    }
    for (int half = LANES / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            totals[i] += totals[i + half];
    const vector factor = 1 / totals[0];
#pragma GCC unroll 4
    for (int64_t j = 0; j < keys; j++)
        scores[j][v] *= factor;
}

static void rows_to_lanes(struct rows from, struct range rows, int64_t depth, lanes *to, int v)
{
    for (int64_t d = 0; d < depth; d += LANES) {
        vector block[LANES];
        UNROLLED
        for (int i = 0; i < LANES; i++)
            block[i] = i < rows.count ? load_up_to(row_at(from, rows.first + i) + d, depth - d) : (vector){0};
        transpose(block);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            to[d + i][v] = block[i];
    }
}

static void lanes_to_rows(lanes *from, int v, int64_t depth, struct rows to, struct range rows)
{
    for (int64_t d = 0; d < depth; d += LANES) {
        vector block[LANES];
        UNROLLED
        for (int i = 0; i < LANES; i++)
            block[i] = from[d + i][v];
        transpose(block);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            if (i < rows.count)
                store_up_to(row_at(to, rows.first + i) + d, block[i], depth - d);
    }
}

static struct range vector_of_queries(const struct attention *attention, int64_t first, int v)
{
    first += v * LANES;
    return (struct range){first, smaller(LANES, attention->queries - first)};
}

INLINE void attend_batch(int vectors, const struct attention *attention, const struct head *head,
                         int64_t first, lanes *space)
{
    const int64_t depth = attention->depth;
    const int64_t keys = keys_seen(attention, smaller(first + vectors * LANES, attention->queries) - 1);
    lanes *scores = space, *tokens = space + attention->keys;
    for (int v = 0; v < vectors; v++)
        rows_to_lanes(head->query, vector_of_queries(attention, first, v), depth, tokens, v);
    multiply_lanes(vectors, (struct strided){row_at(head->key, 0), head->key.stride, 1}, keys, tokens, depth,
                   scores);
    for (int v = 0; v < vectors; v++)
        softmax_lanes(scores, v, keys_seen(attention, first + v * LANES), keys, attention->scale);
    multiply_lanes(vectors, (struct strided){row_at(head->value, 0), 1, head->value.stride}, depth, scores,
                   keys, tokens);
    for (int v = 0; v < vectors; v++)
        lanes_to_rows(tokens, v, depth, head->out, vector_of_queries(attention, first, v));
}

void attend_in_lanes(const struct attention *attention, const struct head *head, float *space)
{
    int64_t first = 0;
    for (; attention->queries - first > LANES; first += BATCH_QUERIES)
        attend_batch(BATCH_VECTORS, attention, head, first, (lanes *)space);
    if (first < attention->queries)
        attend_batch(1, attention, head, first, (lanes *)space);
}
