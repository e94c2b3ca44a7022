/* HEInex: the network, with the scaling and the conditions that its file stores beside the weights. */
#ifndef YOKE_HEAT_MODEL_H
#define YOKE_HEAT_MODEL_H

#include "scaling.h"

#define MODEL_KEY "heat" /* in the file's metadata */

struct model {
    yoke_network *network; /* the caller destroys it */
    struct conditions conditions;
    struct scaling scaling;
    struct input_range range;
};

yoke_network_options network_options(const struct run_settings *settings, uint64_t seed);
yoke_status model_create_network(struct model *model, yoke_runtime *runtime, int width,
                                 const yoke_network_options *options);
/* Reads all but the network. */
yoke_status model_read(const char *path, struct model *model);
yoke_status model_load_network(struct model *model, yoke_runtime *runtime, const char *path,
                               const yoke_network_options *options);
/* Collective. With a trainer it writes a checkpoint, which also holds `training`. */
yoke_status model_save(const struct model *model, const char *path, yoke_trainer *trainer, json_t *training);
/* The JSON that a model or a checkpoint stores. The caller releases it. */
yoke_status model_read_metadata(const char *path, json_t **metadata);

/* Creates [N, H, W], in W/m2. */
yoke_status model_predict(const struct model *model, const struct triples *triples, yoke_array *flux);

#endif
