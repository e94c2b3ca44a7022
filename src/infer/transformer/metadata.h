/* What a transformer's tensors cannot tell, as the metadata of its checkpoint. */
#ifndef YOKE_SRC_INFER_METADATA_H
#define YOKE_SRC_INFER_METADATA_H

#include <yoke/infer.h>
#include <yoke/io.h>

struct metadata {
    const char *pairs[19];
    char numbers[3][32];
};

/* Completes `sizes`, which holds what the tensors tell. `heads` is the caller's word, or 0. */
yoke_status metadata_read(const yoke_tensors *file, int64_t heads, yoke_model_sizes *sizes);
/* The list for yoke_tensors_write, which lives in `room`. */
const char *const *metadata_list(const yoke_model_sizes *sizes, struct metadata *room);

#endif
