/* How each layer is computed, and where its data lie. A plan depends on the stack alone.
 *
 * A layer joins a fine frame to a coarse one, which is `stride` times smaller. A convolution goes down from
 * fine to coarse and its gradient goes up; a transposed convolution does the opposite. Either way, the
 * weights are [coarse channel][fine channel][row][column]. */
#ifndef YOKE_CODELETS_CONV_CPU_PLAN_H
#define YOKE_CODELETS_CONV_CPU_PLAN_H

#include "frame.h"

#include "codelets/conv/backend.h"

enum side { FINE, COARSE };
enum axis { ROWS, COLUMNS };

INLINE enum side other_side(enum side side)
{
    return side == FINE ? COARSE : FINE;
}

/* The pixels that a method touches along an axis: first <= 0, and end is at least the frame's length. */
struct reach {
    int64_t first, end;
};

/* Along one axis, block b is `block` pixels from first + b * block. It is made from `window` pixels of the
 * other side, from origin + b * step. */
struct blocks {
    int first, block, count, origin, step, window;
};

/* How the direct method makes one side from the other. */
struct cut {
    enum side side;
    bool dotted; /* by conv_dots() */
    struct blocks rows, columns;
};

struct layer_plan {
    const struct conv *conv;
    const struct method *method;
    enum side input, output;
    struct frame frames[2]; /* by side */
    int aligned_column[2];  /* by side: the column that starts a cache line */

    /* The method fills these. */
    struct reach reach[2][2]; /* by side and axis */
    struct cut cuts[2];       /* by the side that is made */
    struct cut gradient_cut;  /* whose matrices give the weights' gradient */
    int64_t weight_floats[2]; /* packed, by the side that is made */
    int64_t bias_floats, space_floats;
    double cost; /* of a forward and a backward pass, in multiply-adds of vectors */

    int64_t weights_at[2], bias_at; /* in the packed parameters */
    int64_t input_at;               /* floats of a sample's earlier frames */
};

/* One layer's work on a chunk. */
struct job {
    const struct layer_plan *plan;
    int64_t samples;
    const float *packed;
    float *space;
    const float *from; /* the inputs, or the gradient at the outputs */
    float *to;         /* the outputs, or the gradient at the inputs, which may be NULL */
    struct finish finish;
};

struct method {
    /* The frames have only their height, width and channels. False if it cannot do this layer. */
    bool (*plan)(struct layer_plan *plan);
    void (*pack)(const struct layer_plan *plan, const float *weights, float *packed);
    void (*forward)(const struct job *job);
    void (*backward)(const struct job *job, const float *inputs, float *weight_gradient);
};

struct stack_plan {
    int64_t packed_floats, space_floats;
    int64_t all_frames, largest_frame; /* floats for each sample */
    struct layer_plan layers[];
};

INLINE int frame_length(const struct frame *frame, enum axis axis)
{
    return axis == ROWS ? frame->height : frame->width;
}

INLINE void extend_reach(struct reach *reach, int64_t first, int64_t end)
{
    *reach = (struct reach){smaller(reach->first, first), larger(reach->end, end)};
}

#define direct_method VARIANT_NAME(conv_direct_method)
#define winograd_method VARIANT_NAME(conv_winograd_method)
#define plan_stack VARIANT_NAME(conv_plan_stack)

extern const struct method direct_method, winograd_method;

/* Fills the totals, and `layers` unless that is NULL. */
void plan_stack(const struct conv_stack *stack, struct stack_plan *totals, struct layer_plan *layers);

#endif
