/* Shares work among the cores that the calling thread may use, for calls that have no runtime. */
#include "src/io/threads.h"

#include "codelets/failure.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>

int threads_for(int64_t work, int64_t least)
{
    cpu_set_t cores;
    const int core_count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    return (int)larger(1, smaller(smaller(core_count, MAX_THREADS), work / least));
}

struct share {
    thread_function *run;
    void *context;
    int index;
    struct range part;
    bool has_thread;
    pthread_t thread;
    struct failure failure;
};

static void *run_share(void *argument)
{
    struct share *share = argument;
    failure_record(&share->failure, share->run(share->context, share->index, share->part));
    return NULL;
}

yoke_status run_on_threads(int threads, int64_t count, thread_function *run, void *context)
{
    struct share *shares = calloc(threads, sizeof *shares);
    if (!shares)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for threads");
    for (int i = 0; i < threads; i++) {
        shares[i] = (struct share){run, context, i, .part = even_part(count, i, threads)};
        shares[i].has_thread = i > 0 && pthread_create(&shares[i].thread, NULL, run_share, &shares[i]) == 0;
    }
    struct failure first = {0};
    for (struct share *share = shares; share < shares + threads; share++) {
        if (share->has_thread)
            pthread_join(share->thread, NULL);
        else
            run_share(share);
        failure_record(&first, failure_report(&share->failure));
    }
    free(shares);
    return failure_report(&first);
}
