/* Host memory for kernels: aligned to a cache line, and on huge pages when it is large. */
#include "host_memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

yoke_status host_allocate(size_t bytes, void **memory)
{
    /* The tail stays on small pages, so that no more is resident than was asked for. */
    const size_t huge_bytes = bytes - bytes % HUGE_PAGE_BYTES;
    if (posix_memalign(memory, huge_bytes ? HUGE_PAGE_BYTES : 64, bytes) != 0) {
        *memory = NULL;
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory: %.1f MB more were needed", bytes / 1e6);
    }
    if (huge_bytes)
        madvise(*memory, huge_bytes, MADV_HUGEPAGE);
    return YOKE_OK;
}

void host_discard(void *start, void *end)
{
    /* Whole huge pages only, as splitting one costs more than it saves. */
    char *first = (char *)start + -(uintptr_t)start % HUGE_PAGE_BYTES;
    char *last = (char *)end - (uintptr_t)end % HUGE_PAGE_BYTES;
    if (first < last)
        madvise(first, last - first, MADV_DONTNEED);
}

void host_release(void *memory)
{
    free(memory);
}
