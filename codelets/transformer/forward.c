/* The order of a forecast's stages: encode the frames once and decode one token a step, or without a
 * decoder encode a sliding window at each step. */
#include "stages.h"

struct walk {
    const struct pass *pass;
    stage_visitor *visit;
    void *context;
    struct stage stage;
};

static yoke_status visit_stage(struct walk *walk, enum stage_kind kind)
{
    walk->stage.kind = kind;
    walk->stage.terms = walk->stage.parts;
    walk->stage.parts = stage_parts(walk->pass, &walk->stage);
    return walk->visit(walk->context, &walk->stage);
}

static yoke_status visit_norms(struct walk *walk, const struct norm *first, const struct norm *second)
{
    walk->stage.norms[0] = first;
    walk->stage.norms[1] = second;
    return visit_stage(walk, STAGE_NORM);
}

/* Between two sublayers stands the norm of the earlier one, or with the norms first that of the later. */
static yoke_status visit_norm_between(struct walk *walk, const struct norm *earlier, const struct norm *later)
{
    return visit_norms(walk, walk->pass->model->norm_first ? later : earlier, NULL);
}

/* `earlier` is the norm of the sublayer before, if there is one. */
static yoke_status visit_layer(struct walk *walk, const struct layer *layer, const struct norm *earlier,
                               bool newest_only)
{
    walk->stage.starts_layer = true;
    if (earlier || walk->pass->model->norm_first)
        YOKE_TRY(visit_norm_between(walk, earlier, &layer->self_norm));
    walk->stage.starts_layer = false;
    walk->stage.newest_only = newest_only;
    YOKE_TRY(visit_stage(walk, walk->stage.decoding ? STAGE_STEP_ATTENTION : STAGE_FRAME_ATTENTION));
    earlier = &layer->self_norm;
    if (walk->stage.decoding) {
        YOKE_TRY(visit_norm_between(walk, earlier, &layer->cross_norm));
        YOKE_TRY(visit_stage(walk, STAGE_CROSS_ATTENTION));
        earlier = &layer->cross_norm;
    }
    YOKE_TRY(visit_norm_between(walk, earlier, &layer->feed_forward_norm));
    return visit_stage(walk, STAGE_FEED_FORWARD);
}

static yoke_status visit_stack(struct walk *walk, bool decoding, int64_t step)
{
    const struct transformer *model = walk->pass->model;
    walk->stage = (struct stage){.decoding = decoding, .step = step};
    const struct stack *stack = stage_stack(walk->pass, &walk->stage);
    YOKE_TRY(visit_stage(walk, decoding ? STAGE_EMBED_TOKEN : STAGE_EMBED_FRAMES));
    /* Its parts have written the columns of one term. */
    walk->stage.parts = 1;
    const struct norm *earlier = NULL, *last = stack->has_last_norm ? &stack->last_norm : NULL;
    for (int i = 0; i < stack->depth; i++) {
        walk->stage.layer = i;
        YOKE_TRY(visit_layer(walk, &stack->layers[i], earlier,
                             model->decoder.depth == 0 && i + 1 == stack->depth));
        earlier = &stack->layers[i].feed_forward_norm;
    }
    return model->norm_first ? visit_norms(walk, last, NULL) : visit_norms(walk, earlier, last);
}

yoke_status stages_visit(const struct pass *pass, stage_visitor *visit, void *context)
{
    struct walk walk = {.pass = pass, .visit = visit, .context = context};
    const bool decoding = pass->model->decoder.depth > 0;
    if (decoding)
        YOKE_TRY(visit_stack(&walk, false, 0));
    for (int64_t step = 0; step < pass->steps; step++) {
        if (!decoding && step > 0)
            YOKE_TRY(visit_stage(&walk, STAGE_SLIDE));
        YOKE_TRY(visit_stack(&walk, decoding, step));
        YOKE_TRY(visit_stage(&walk, STAGE_PREDICT));
    }
    return YOKE_OK;
}
