/* A made-up backward pass for the exchange's tests, whose gradients any rank can work out for any other. */
#ifndef YOKE_TESTS_EXCHANGE_MODEL_H
#define YOKE_TESTS_EXCHANGE_MODEL_H

#include "tests/support/ranks.h"

#include <yoke/exchange.h>

enum { MAX_LAYERS = 16, MODES = 3 };

struct model {
    yoke_runtime *runtime;
    yoke_exchange *exchange;
    int count;
    yoke_exchange_layer layers[MAX_LAYERS];
    int step; /* of which the gradients are a function */
};

bool is_last_rank(void);

/* Fixtures: the state is a runtime with one core, under hybrid-fuse. */
int start_runtime(void **state);
int stop_runtime(void **state);

/* The sizes end with -1. */
struct model model_allocate(yoke_runtime *runtime, const int64_t *sizes);
struct model model_create(yoke_runtime *runtime, const int64_t *sizes, yoke_exchange_options options);
void model_destroy(struct model *model);

/* Of mixed signs and sizes, so that the order of a sum shows in its bits. */
float gradient(int rank, int step, int layer, int64_t index);
void model_fill(struct model *model, int layer);
/* A whole step on the calling thread, with its sums checked. */
void model_step(struct model *model);
/* Compares the layers with sums in double precision, and moves on to the next step. */
void model_check(struct model *model);

#endif
