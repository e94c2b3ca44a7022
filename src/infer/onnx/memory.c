/* An allocator for ONNX Runtime that keeps each worker's freed blocks for that worker. */
#include "memory.h"

#include <stdlib.h>
#include <sys/param.h>

enum { ALIGNMENT = 64, LEAST_KEPT_BYTES = 1024 }; /* malloc has a cache of its own for smaller ones */

/* It lies just before the bytes that ONNX Runtime gets. */
struct onnx_block {
    void *allocation;
    size_t capacity, bytes;
};

static _Thread_local struct onnx_pool *current;

static struct onnx_block *create_block(size_t bytes)
{
    const size_t extra = sizeof(struct onnx_block) + ALIGNMENT;
    char *allocation = bytes < PTRDIFF_MAX - extra ? malloc(bytes + extra) : NULL;
    if (!allocation)
        return NULL;
    struct onnx_block *block =
        (struct onnx_block *)(allocation + extra - (uintptr_t)(allocation + extra) % ALIGNMENT) - 1;
    *block = (struct onnx_block){allocation, .capacity = bytes};
    return block;
}

static struct onnx_block *remove_spare(struct onnx_pool *pool, int index)
{
    struct onnx_block *block = pool->spare[index];
    for (pool->count--; index < pool->count; index++)
        pool->spare[index] = pool->spare[index + 1];
    return block;
}

/* The smallest that fits. If none does, one makes way for the new block, so the pool never has more blocks
 * than were once in use together. */
static struct onnx_block *take_spare(struct onnx_pool *pool, size_t bytes)
{
    int best = -1;
    for (int i = 0; i < pool->count; i++)
        if (pool->spare[i]->capacity >= bytes &&
            (best < 0 || pool->spare[i]->capacity <= pool->spare[best]->capacity))
            best = i;
    if (best >= 0)
        return remove_spare(pool, best);
    if (pool->count > 0)
        free(remove_spare(pool, 0)->allocation);
    return NULL;
}

static void *allocate(OrtAllocator *allocator, size_t bytes)
{
    (void)allocator;
    struct onnx_pool *pool = current;
    struct onnx_block *block = pool && bytes >= LEAST_KEPT_BYTES ? take_spare(pool, bytes) : NULL;
    if (!block && !(block = create_block(bytes)))
        return NULL;
    block->bytes = bytes;
    if (pool) {
        pool->bytes += (int64_t)bytes;
        pool->peak_bytes = MAX(pool->peak_bytes, pool->bytes);
    }
    return block + 1;
}

static void release(OrtAllocator *allocator, void *data)
{
    (void)allocator;
    if (!data)
        return;
    struct onnx_pool *pool = current;
    struct onnx_block *block = (struct onnx_block *)data - 1;
    if (pool)
        pool->bytes -= (int64_t)block->bytes;
    if (pool && block->capacity >= LEAST_KEPT_BYTES && pool->count < ONNX_SPARE_BLOCKS)
        pool->spare[pool->count++] = block;
    else
        free(block->allocation);
}

static const OrtMemoryInfo *describe(const OrtAllocator *allocator)
{
    (void)allocator;
    return onnx_host_memory;
}

OrtAllocator *onnx_allocator(void)
{
    static OrtAllocator allocator = {.version = ONNX_API_VERSION,
                                     .Alloc = allocate,
                                     .Free = release,
                                     .Info = describe,
                                     .Reserve = allocate};
    return &allocator;
}

void onnx_pool_use(struct onnx_pool *pool)
{
    current = pool;
}

void onnx_pool_empty(struct onnx_pool *pool)
{
    while (pool->count > 0)
        free(pool->spare[--pool->count]->allocation);
}
