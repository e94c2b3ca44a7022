/* The tensors that a transformer checkpoint has, under PyTorch's names. */
#ifndef YOKE_SRC_INFER_KEYS_H
#define YOKE_SRC_INFER_KEYS_H

#include <yoke/infer.h>
#include <yoke/io.h>

#define POSITIONS_KEY "positional_enc_layer.pe"
#define MAX_KEY_LENGTH 80
#define MAX_LAYERS 1024
#define DEFAULT_EPSILON 1e-5

struct keys {
    int64_t count;
    yoke_tensor_entry *entries;
    char (*names)[MAX_KEY_LENGTH];
};

/* Says which size is out of range, if any. */
yoke_status sizes_check(const yoke_model_sizes *sizes);
/* Free `keys` even after a failure. */
yoke_status keys_list(const yoke_model_sizes *sizes, struct keys *keys);
void keys_free(struct keys *keys);

#endif
