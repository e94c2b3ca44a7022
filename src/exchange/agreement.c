/* Refuses an exchange that is invalid on any rank, or that differs between them. */
#include "agreement.h"

#include <inttypes.h>

/* Layer numbers travel as floats, and sizes times ranks must fit 64 bits. */
static const int64_t most_layers = 1 << 20, most_values = INT64_C(1) << 38;

enum { COMPARED_AT_ONCE = 512 };

static yoke_status check_layers(const yoke_exchange_layer *layers, int64_t count)
{
    if (count < 1 || count > most_layers)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "an exchange takes 1 to %" PRId64 " layers, not %" PRId64,
                         most_layers, count);
    if (!layers)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the list of layers to exchange is NULL");
    for (int64_t i = 0, total = 0; i < count; total += layers[i++].count) {
        if (layers[i].count < 0 || layers[i].count > most_values - total)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "layer %" PRId64 " has %" PRId64 " values; an exchange takes 0 to %" PRId64
                             " in all",
                             i, layers[i].count, most_values);
        if (layers[i].count > 0 && !layers[i].values)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "layer %" PRId64 " has %" PRId64 " values, but no array", i,
                             layers[i].count);
    }
    return YOKE_OK;
}

static yoke_status check_options(const yoke_exchange_options *options)
{
    if ((unsigned)options->mode > YOKE_EXCHANGE_SERVER)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%d is not a mode of exchange", (int)options->mode);
    /* The planner checks its own options. */
    const yoke_fusion_problem trivial = {&(yoke_fusion_layer){0}, 1, .bytes_per_second = 1};
    bool send;
    return yoke_fusion_plan(&trivial, &options->fusion, &send, NULL);
}

struct difference {
    int index; /* of the first number that differs; else -1 */
    double least, most;
};

static yoke_status compare(struct comm *comm, const double *numbers, int count, struct difference *difference)
{
    double least[2 * COMPARED_AT_ONCE];
    for (int i = 0; i < count; i++) {
        least[i] = numbers[i];
        least[count + i] = -numbers[i];
    }
    YOKE_TRY(comm_reduce(comm, least, 2 * count, YOKE_MIN));
    difference->index = -1;
    for (int i = count - 1; i >= 0; i--)
        if (least[i] != -least[count + i])
            *difference = (struct difference){i, least[i], -least[count + i]};
    return YOKE_OK;
}

static yoke_status compare_options(struct comm *comm, int64_t count, const yoke_exchange_options *options)
{
    static const char *const names[] = {"number of layers", "mode",          "fusion method",
                                        "threshold_bytes",  "cycle_seconds", "bucket_bytes"};
    const yoke_fusion_options *fusion = &options->fusion;
    const double numbers[] = {(double)count,           options->mode,         fusion->method,
                              fusion->threshold_bytes, fusion->cycle_seconds, fusion->bucket_bytes};
    struct difference found;
    YOKE_TRY(compare(comm, numbers, sizeof numbers / sizeof *numbers, &found));
    if (found.index >= 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the ranks differ in the exchange's %s, from %.15g to %.15g",
                         names[found.index], found.least, found.most);
    return YOKE_OK;
}

static yoke_status compare_sizes(struct comm *comm, const yoke_exchange_layer *layers, int64_t count)
{
    for (int64_t first = 0; first < count; first += COMPARED_AT_ONCE) {
        double sizes[COMPARED_AT_ONCE];
        int taken = 0;
        for (; taken < COMPARED_AT_ONCE && first + taken < count; taken++)
            sizes[taken] = (double)layers[first + taken].count;
        struct difference found;
        YOKE_TRY(compare(comm, sizes, taken, &found));
        if (found.index >= 0)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "the ranks differ in the size of layer %" PRId64 ", from %.0f to %.0f values",
                             first + found.index, found.least, found.most);
    }
    return YOKE_OK;
}

yoke_status agree_on_exchange(struct comm *comm, const yoke_exchange_layer *layers, int64_t count,
                              const yoke_exchange_options *options)
{
    YOKE_TRY(check_layers(layers, count));
    YOKE_TRY(check_options(options));
    YOKE_TRY(compare_options(comm, count, options));
    return compare_sizes(comm, layers, count);
}
