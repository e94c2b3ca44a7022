/* Takes a piece of a batch through a stack on the calling worker, in passes that suit its memory. */
#ifndef YOKE_CODELETS_CONV_PIECE_H
#define YOKE_CODELETS_CONV_PIECE_H

#include "crew.h"

#include "codelets/failure.h"
#include "codelets/ranges.h"

#define NO_PLACE (-1)

/* What the pieces of one call share. */
struct conv_job {
    struct crew *crew;
    struct sized_stack *sized;
    struct conv_data *data; /* NULL in a prediction */
    const int32_t *picks;   /* sample i is number picks[i] of the data; NULL: i */
    bool learning;
    bool compares; /* the outputs with the data's targets */
    float scale;   /* of the gradient at the outputs */
    struct failure failure;
};

struct piece {
    struct conv_job *job;
    struct range samples;
    /* Host arrays for just these samples; each is optional. Without `inputs`, the data's are read. With
     * either gradient, the piece is one pass. */
    const float *inputs, *output_gradient;
    float *outputs, *input_gradient;

    float *gradient;      /* in learning, gets what conv_pass's does, summed over the passes */
    double squared_error; /* otherwise */
    int worker;           /* the latest to work on it */

    /* From piece_forward to the last piece_backward. */
    _Atomic int place;
    int64_t held; /* which of the crew's held workspaces */
    struct conv_pass pass;
    bool is_first_pass;
    int layers_left;
};

/* All that the job asks for. */
yoke_status piece_run(struct piece *piece);
/* The same, up to the end of the last pass's forward half. */
yoke_status piece_forward(struct piece *piece);
/* Goes on through so many layers, in the same place. */
yoke_status piece_backward(struct piece *piece, int layers);

/* On an accelerator, queues one pass over all the samples, which leaves its sums in `gradient` there. */
yoke_status piece_queue(struct piece *piece, struct buffer *gradient);

/* total[i] = the pieces' gradient[i], added in their order, for i in `range`. */
void pieces_sum(const struct piece *pieces, int64_t count, struct range range, float *total);

#endif
