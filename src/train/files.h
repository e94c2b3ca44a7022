/* The tensors and the metadata in a file of weights or a checkpoint. */
#ifndef YOKE_SRC_TRAIN_FILES_H
#define YOKE_SRC_TRAIN_FILES_H

#include <yoke/io.h>

#include "trainer.h"

#define VERSION_KEY "yoke.version"
#define FILE_VERSION "1"
#define LAYERS_KEY "yoke.layers"
#define OPTIMISER_KEY "yoke.optimiser"
#define STEPS_KEY "yoke.steps"
#define MOMENTS_PREFIX "optimiser."

struct stored_tensor {
    char name[32];
    float *values;
};

struct contents {
    int64_t count;
    yoke_tensor_entry *entries;
    struct stored_tensor *tensors;
};

/* Lists the layers' tensors and, unless `optimiser` is NULL, its moments. Their values are on the host: in
 * the `next` twins if `are_next`, or else in the `now` twins. */
yoke_status contents_list(struct contents *contents, yoke_network *network, struct optimiser *optimiser,
                          bool are_next);
void contents_free(struct contents *contents);

#endif
