/* One chunk's way through the model: its sizes, and where its activations lie in a scratch buffer. */
#include "pass.h"

/* With so few rows and so many weights, reading the weights takes longer than the arithmetic. */
#define MAX_MEMORY_BOUND_ROWS 40
#define PARAMETERS_BEYOND_CACHE (16 << 20)

struct arena {
    void *buffer;
    int64_t used;
};

static struct rows take_rows(struct arena *arena, int64_t rows, int64_t columns)
{
    const struct rows taken = {arena->buffer, arena->used, padded_stride(columns)};
    arena->used += rows * taken.stride;
    return taken;
}

/* Projecting every frame costs 2 T d^2, once. Folding costs 2 d^2 a step, and each of the H heads then
 * attends at the full width d. Folding also reads its weights at every step, and not once. */
static bool folding_is_cheaper(const struct pass *pass)
{
    const struct transformer *model = pass->model;
    if (pass->cores > 1 && pass->samples * pass->frames <= MAX_MEMORY_BOUND_ROWS &&
        transformer_weights(model) > PARAMETERS_BEYOND_CACHE && pass->steps > 1)
        return false;
    return model->decoder.depth > 0 &&
           pass->steps * (model->width + (model->heads - 1) * pass->frames) < pass->frames * model->width;
}

static void lay_out_caches(struct pass *pass, struct arena *arena)
{
    const int64_t width = pass->model->width, start = arena->used;
    const int64_t memory_rows = pass->folded ? 0 : pass->samples * pass->frames;
    pass->first_tokens = take_rows(arena, pass->samples, width);
    /* The first step's key is zero, so its place is the block before. */
    pass->step_keys = pass->first_tokens;
    take_rows(arena, pass->samples * (pass->steps - 1), width);
    pass->step_values = take_rows(arena, pass->samples * pass->steps, width);
    pass->memory_keys = take_rows(arena, memory_rows, width);
    pass->memory_values = take_rows(arena, memory_rows, width);
    pass->cache_stride = arena->used - start;
    arena->used = start + pass->cache_stride * pass->model->decoder.depth;
}

static void lay_out_windows(struct pass *pass, struct arena *arena)
{
    for (int i = 0; i < 2 && i + 1 < pass->steps; i++) {
        pass->windows[i] = take_rows(arena, 1, pass->samples * pass->frames * pass->model->features);
        pass->windows[i].stride = pass->model->features;
    }
}

int64_t pass_lay_out(struct pass *pass, void *scratch)
{
    const struct transformer *model = pass->model;
    const int64_t width = model->width, frame_rows = pass->samples * pass->frames;
    struct arena arena = {scratch, 0};
    pass->folded = folding_is_cheaper(pass);
    pass->memory = take_rows(&arena, frame_rows, width);
    pass->terms = take_rows(&arena, frame_rows * pass->cores, width);
    pass->term_stride = frame_rows * pass->terms.stride;
    pass->token = take_rows(&arena, pass->samples, width);
    pass->token_change = take_rows(&arena, pass->samples, width);
    pass->memory_sum = model->norm_first ? take_rows(&arena, frame_rows, width) : pass->memory;
    pass->token_sum = model->norm_first ? take_rows(&arena, pass->samples, width) : pass->token;
    int64_t hidden = model->encoder.layers->expand.weight.rows;
    if (model->decoder.depth > 0) {
        lay_out_caches(pass, &arena);
        hidden = larger(hidden, model->decoder.layers->expand.weight.rows);
    } else
        lay_out_windows(pass, &arena);

    struct arena feeding = arena;
    pass->hidden = take_rows(&feeding, frame_rows, hidden);
    pass->query = take_rows(&arena, frame_rows, width);
    pass->context = take_rows(&arena, frame_rows, width);
    struct arena folding = arena;
    pass->folded_query = take_rows(&folding, pass->folded ? pass->samples : 0, model->heads * width);
    pass->folded_context = take_rows(&folding, pass->folded ? pass->samples : 0, model->heads * width);
    pass->key = take_rows(&arena, frame_rows, width);
    pass->value = take_rows(&arena, frame_rows, width);
    return larger(arena.used, larger(feeding.used, folding.used));
}
