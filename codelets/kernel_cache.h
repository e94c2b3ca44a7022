/* Keeps compiled kernels between runs, in the user's cache folder. Any file there may be deleted. */
#ifndef YOKE_CODELETS_KERNEL_CACHE_H
#define YOKE_CODELETS_KERNEL_CACHE_H

#include <stddef.h>

/* Beyond these, the files that have gone unused for longest are deleted. */
enum { KERNEL_CACHE_MAX_FILES = 2000, KERNEL_CACHE_MAX_BYTES = 1 << 28 };

/* `recipe` is all that the binary depends on. NULL if it is absent or damaged; else the caller frees it. */
char *kernel_cache_find(const char *recipe);
/* Failing to write only costs a later run its time. */
void kernel_cache_keep(const char *recipe, const char *binary, size_t bytes);

#endif
