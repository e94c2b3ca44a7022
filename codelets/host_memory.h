/* Host memory for kernels: aligned to a cache line, and on huge pages when it is large. */
#ifndef YOKE_CODELETS_HOST_MEMORY_H
#define YOKE_CODELETS_HOST_MEMORY_H

#include <yoke/status.h>

#include <stddef.h>

yoke_status host_allocate(size_t bytes, void **memory);
/* Gives the system back the pages that lie between `start` and `end`, whose contents are lost. */
void host_discard(void *start, void *end);
/* NULL is allowed. */
void host_release(void *memory);

#endif
