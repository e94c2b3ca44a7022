/* The order of a forecast's stages: encode the frames once, then decode one token a step. */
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

/* x = norm(x + sublayer(x)) */
static yoke_status visit_sublayer(struct walk *walk, enum stage_kind kind, const struct norm *norm)
{
    YOKE_TRY(visit_stage(walk, kind));
    walk->stage.norm = norm;
    return visit_stage(walk, STAGE_NORM);
}

static yoke_status visit_encoder(struct walk *walk)
{
    const struct stack *encoder = &walk->pass->model->encoder;
    YOKE_TRY(visit_stage(walk, STAGE_EMBED_FRAMES));
    for (int i = 0; i < encoder->depth; i++) {
        walk->stage.layer = i;
        YOKE_TRY(visit_sublayer(walk, STAGE_FRAME_ATTENTION, &encoder->layers[i].after_self));
        YOKE_TRY(visit_sublayer(walk, STAGE_FEED_FORWARD, &encoder->layers[i].after_feed_forward));
    }
    return YOKE_OK;
}

static yoke_status visit_decoder(struct walk *walk, int64_t step)
{
    const struct stack *decoder = &walk->pass->model->decoder;
    walk->stage = (struct stage){.decoding = true, .step = step};
    YOKE_TRY(visit_stage(walk, STAGE_EMBED_TOKEN));
    for (int i = 0; i < decoder->depth; i++) {
        walk->stage.layer = i;
        YOKE_TRY(visit_sublayer(walk, STAGE_STEP_ATTENTION, &decoder->layers[i].after_self));
        YOKE_TRY(visit_sublayer(walk, STAGE_CROSS_ATTENTION, &decoder->layers[i].after_cross));
        YOKE_TRY(visit_sublayer(walk, STAGE_FEED_FORWARD, &decoder->layers[i].after_feed_forward));
    }
    return visit_stage(walk, STAGE_PREDICT);
}

yoke_status stages_visit(const struct pass *pass, stage_visitor *visit, void *context)
{
    struct walk walk = {.pass = pass, .visit = visit, .context = context};
    YOKE_TRY(visit_encoder(&walk));
    for (int64_t step = 0; step < pass->steps; step++)
        YOKE_TRY(visit_decoder(&walk, step));
    return YOKE_OK;
}
