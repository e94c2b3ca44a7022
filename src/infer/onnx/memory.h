/* The host memory that ONNX Runtime computes in. Its own arena serves all threads under one lock, and hands a
 * core the blocks that another core's cache holds. Here each worker keeps its own. */
#ifndef YOKE_SRC_INFER_ONNX_MEMORY_H
#define YOKE_SRC_INFER_ONNX_MEMORY_H

#include "library.h"

#include <stdint.h>

#define ONNX_SPARE_BLOCKS 32

/* Starts from zeroes. */
struct onnx_pool {
    int64_t bytes, peak_bytes; /* asked for and not yet freed, while it was in use */
    int count;
    struct onnx_block *spare[ONNX_SPARE_BLOCKS]; /* the last was freed last */
};

OrtAllocator *onnx_allocator(void);
/* The pool of this thread's next allocations; NULL: none. A block may outlive its pool. */
void onnx_pool_use(struct onnx_pool *pool);
void onnx_pool_empty(struct onnx_pool *pool);

#endif
