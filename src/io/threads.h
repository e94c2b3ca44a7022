/* Shares work among the cores that the calling thread may use, for calls that have no runtime. */
#ifndef YOKE_SRC_IO_THREADS_H
#define YOKE_SRC_IO_THREADS_H

#include "codelets/ranges.h"

#include <yoke/status.h>

enum { MAX_THREADS = 32 };

/* How many threads get at least `least` of the work each; one at least. */
int threads_for(int64_t work, int64_t least);

/* Thread i gets part i of 0 .. count - 1, cut evenly. Returns the failure of the earliest part that has one.
 */
typedef yoke_status thread_function(void *context, int thread, struct range part);
yoke_status run_on_threads(int threads, int64_t count, thread_function *run, void *context);

#endif
