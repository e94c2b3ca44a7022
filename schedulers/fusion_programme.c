/* States the constraints of the fusion programme. With t_i a layer's transfer time and P_i = t_1 + .. + t_i:
 *
 *     hold    Bf_i >= Bf_(i-1) + t_i - P_i s_i
 *     load    W_i  >= Bf_(i-1) + t_i - P_i (1 - s_i)
 *     ready   S_i  >= r_i
 *     queue   S_i  >= E_(i-1)
 *     busy    E_i  >= S_i + (1 + Ex) W_i + Cost s_i
 *     flush   s_k + .. + s_i >= 1, if layers k .. i overfill the buffer; and s_L >= 1 */
#include "schedulers/fusion_programme.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_TIMING_TERMS = 4 };

/* A solver's tolerances are absolute, so times must be of order 1. The unit is the time that the link needs
 * to send every layer alone. A layer that is ready earlier than the origin, one unit before the last, is
 * counted as ready at the origin: that changes no plan's finish time. */
yoke_status fusion_programme_create(const yoke_fusion_problem *problem, struct fusion_programme *programme)
{
    *programme = (struct fusion_programme){
        .problem = problem,
        .prefix = fusion_prefixes(problem),
        .terms = calloc(problem->count + MAX_TIMING_TERMS, sizeof *programme->terms),
    };
    if (!programme->prefix || !programme->terms)
        return FUSION_OUT_OF_MEMORY();
    const struct fusion_prefix *all = &programme->prefix[problem->count];
    const double link_seconds =
        problem->count * problem->latency_seconds + fusion_transfer_seconds(problem, all->bytes);
    programme->unit_seconds = link_seconds > 0 ? link_seconds : 1;
    programme->origin_seconds = fmax(0, all->ready_seconds - link_seconds);
    return YOKE_OK;
}

void fusion_programme_free(struct fusion_programme *programme)
{
    free(programme->prefix);
    free(programme->terms);
}

struct builder {
    const struct fusion_programme *programme;
    fusion_row_reader *read;
    void *context;
    int64_t layer, count;
};

/* Layer 0 stands for Bf_0 = E_0 = 0. */
static void add_term(struct builder *builder, double factor, enum fusion_variable variable, int64_t layer)
{
    if (layer > 0 && factor != 0)
        builder->programme->terms[builder->count++] = (struct fusion_term){variable, layer, factor};
}

static void end_row(struct builder *builder, const char *name, double bound)
{
    builder->read(builder->context, &(struct fusion_row){name, builder->layer, builder->count,
                                                         builder->programme->terms, bound});
    builder->count = 0;
}

static void add_timing_rows(struct builder *builder)
{
    const struct fusion_programme *programme = builder->programme;
    const yoke_fusion_problem *problem = programme->problem;
    const int64_t i = builder->layer;
    const double unit = programme->unit_seconds;
    const double own = problem->layers[i - 1].bytes / problem->bytes_per_second / unit;
    const double so_far = programme->prefix[i].bytes / problem->bytes_per_second / unit;

    add_term(builder, 1, FUSION_HELD, i);
    add_term(builder, -1, FUSION_HELD, i - 1);
    add_term(builder, so_far, FUSION_SEND, i);
    end_row(builder, "hold", own);

    add_term(builder, 1, FUSION_SENT, i);
    add_term(builder, -1, FUSION_HELD, i - 1);
    add_term(builder, -so_far, FUSION_SEND, i);
    end_row(builder, "load", own - so_far);

    add_term(builder, 1, FUSION_START, i);
    end_row(builder, "ready", fmax(0, programme->prefix[i].ready_seconds - programme->origin_seconds) / unit);

    add_term(builder, 1, FUSION_START, i);
    add_term(builder, -1, FUSION_END, i - 1);
    end_row(builder, "queue", 0);

    add_term(builder, 1, FUSION_END, i);
    add_term(builder, -1, FUSION_START, i);
    add_term(builder, -(1 + problem->extra), FUSION_SENT, i);
    add_term(builder, -problem->latency_seconds / unit, FUSION_SEND, i);
    end_row(builder, "busy", 0);
}

/* The same as a bound on Bf_i, but in whole numbers, so that no tolerance lets a plan overfill the buffer. */
static void add_flush_row(struct builder *builder)
{
    const struct fusion_prefix *prefix = builder->programme->prefix;
    const int64_t i = builder->layer;
    const bool last = i == builder->programme->problem->count;
    if (!last && prefix[i].must_be_sent == prefix[i - 1].must_be_sent)
        return;
    for (int64_t k = last ? i : prefix[i].must_be_sent; k <= i; k++)
        add_term(builder, 1, FUSION_SEND, k);
    end_row(builder, "flush", 1);
}

void fusion_programme_rows(const struct fusion_programme *programme, fusion_row_reader *read, void *context)
{
    struct builder builder = {programme, read, context, .layer = 1};
    for (; builder.layer <= programme->problem->count; builder.layer++) {
        add_timing_rows(&builder);
        add_flush_row(&builder);
    }
}
