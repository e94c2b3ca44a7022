/* Has the policy measure when each layer's gradient is ready, and plans the messages from those times.
 *
 * Each step: begin, submit the backward pass with its gradient tasks tagged, wait for it, finish. All three
 * policies measure; hybrid-fuse also runs tagged tasks ahead of others of their priority, so that messages
 * can leave sooner. Under a stock policy nothing is measured. One thread uses the object at a time. */
#ifndef YOKE_GRADIENTS_H
#define YOKE_GRADIENTS_H

#include <yoke/fusion.h>

#ifdef __cplusplus
extern "C" {
#endif

struct starpu_task;
typedef struct yoke_gradients yoke_gradients;

/* Layers are numbered in backward order. */
YOKE_API yoke_status yoke_gradients_create(int64_t layers, yoke_gradients **gradients);
YOKE_API void yoke_gradients_destroy(yoke_gradients *gradients);

/* Call it as the backward pass starts: ready times count from here. */
YOKE_API void yoke_gradients_begin(yoke_gradients *gradients);

/* The layer's gradient is ready when the last of its tagged tasks ends. Call it before submitting the task,
 * which it does not change, so the task may belong to a split's chunk too. */
YOKE_API yoke_status yoke_gradients_tag(yoke_gradients *gradients, int64_t layer,
                                        const struct starpu_task *task);

/* Ends the step. It counts only if every tagged task has run. */
YOKE_API void yoke_gradients_finish(yoke_gradients *gradients);

/* Sets each layer's ready_seconds to its median over the last five steps; false if no step has counted. Ranks
 * must agree on a plan, so reduce these times over the job and give them to yoke_fusion_plan. */
YOKE_API bool yoke_gradients_measured(const yoke_gradients *gradients, yoke_fusion_layer *layers);

/* yoke_fusion_plan, with the measured times in place of the problem's once there are any. */
YOKE_API yoke_status yoke_gradients_plan(const yoke_gradients *gradients, const yoke_fusion_problem *problem,
                                         const yoke_fusion_options *options, bool *send,
                                         yoke_fusion_result *result);

#ifdef __cplusplus
}
#endif

#endif
