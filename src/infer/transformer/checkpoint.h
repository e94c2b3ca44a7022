/* An open checkpoint whose tensors have been checked to form one transformer. */
#ifndef YOKE_SRC_INFER_CHECKPOINT_H
#define YOKE_SRC_INFER_CHECKPOINT_H

#include "keys.h"

struct checkpoint {
    const char *path;
    yoke_tensors *file;
    char prefix[32]; /* such as "module." */
    yoke_model_sizes sizes;
};

/* `heads` may be 0, to take it from the metadata. Close `checkpoint` even after a failure. */
yoke_status checkpoint_open(const char *path, int64_t heads, struct checkpoint *checkpoint);
void checkpoint_close(struct checkpoint *checkpoint);
/* The key has no prefix. NULL if there is no such tensor. */
const yoke_tensor *checkpoint_find(const struct checkpoint *checkpoint, const char *key);

#endif
