/* The built-in transformer as a model: its structure, and what each worker keeps of it. */
#ifndef YOKE_SRC_INFER_BUILTIN_H
#define YOKE_SRC_INFER_BUILTIN_H

#include "binding.h"

#include "codelets/transformer/codelets.h"
#include "src/infer/model.h"
#include "src/runtime/shared_memory.h"

struct builtin {
    yoke_model *model;
    yoke_model_sizes sizes;
    struct transformer transformer;
    const struct binding *binding; /* while it is being loaded */

    struct station stations[STARPU_NMAXWORKERS]; /* by yoke_place's worker */
    struct station host;                         /* has the cores' weights, and the teams' scratch */
    struct shared_memory host_weights;

    int64_t frames, steps;
    struct pass *team_passes; /* of the current round, by chunk */
    const yoke_chunk *chunks;
};

/* A model_maker's work for a safetensors file. */
yoke_status builtin_load(yoke_model *model, const char *path);

/* Packs the weights for the cores, once on each node. A blocking call of the runtime's `comm`. */
yoke_status stations_store_on_host(struct builtin *builtin, const char *path);
void stations_free_host(struct builtin *builtin);
/* A definition's `open` and `close`. */
yoke_status builtin_open(void *builtin, const yoke_place *place);
void builtin_close(void *builtin, const yoke_place *place);

/* The pass of one core or device over samples that start at these buffers' start. */
struct pass builtin_pass(const struct builtin *builtin, int64_t samples, void *input, void *output);

extern const struct teamwork builtin_teamwork;

#endif
