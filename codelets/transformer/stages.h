/* The stages of a forecast. Each depends on the one before, and its parts can run side by side. */
#ifndef YOKE_CODELETS_TRANSFORMER_STAGES_H
#define YOKE_CODELETS_TRANSFORMER_STAGES_H

#include "pass.h"

enum stage_kind {
    STAGE_EMBED_FRAMES,
    STAGE_EMBED_TOKEN,
    STAGE_FRAME_ATTENTION,
    STAGE_STEP_ATTENTION,
    STAGE_CROSS_ATTENTION,
    STAGE_FEED_FORWARD,
    STAGE_NORM,
    STAGE_PREDICT,
    STAGE_SLIDE,
    STAGE_KINDS
};

struct stage {
    enum stage_kind kind;
    bool decoding;
    bool newest_only; /* of each sample's frames, as nothing reads the others' results */
    int layer;
    int64_t step;
    int parts;
    /* A norm adds up the terms that the parts of the stage before left, and applies up to two norms. */
    int terms;
    const struct norm *norms[2];
    bool starts_layer;
};

typedef yoke_status stage_visitor(void *context, const struct stage *stage);

/* Visits the stages in order, until one fails. */
yoke_status stages_visit(const struct pass *pass, stage_visitor *visit, void *context);
yoke_status stage_run(struct station *station, const struct pass *pass, const struct stage *stage, int part);

const char *stage_name(enum stage_kind kind);
/* Into how many parts, up to pass->cores, the stage is worth cutting. */
int stage_parts(const struct pass *pass, const struct stage *stage);
/* The heads, columns or rows of one part. */
struct range stage_share(const struct pass *pass, const struct stage *stage, int part);

static inline const struct stack *stage_stack(const struct pass *pass, const struct stage *stage)
{
    return stage->decoding ? &pass->model->decoder : &pass->model->encoder;
}

static inline int64_t stage_rows(const struct pass *pass, const struct stage *stage)
{
    return pass->samples * (stage->decoding || stage->newest_only ? 1 : pass->frames);
}

#endif
