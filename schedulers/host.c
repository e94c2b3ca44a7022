/* Checks the StarPU that loaded the plugin against the one that it was built for. */
#include "schedulers/host.h"

#include <starpu.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { PROBE_BYTES = 1 << 20, UNTOUCHED = 0xa5 };

/* StarPU does not publish its structures' sizes, but its initialisers clear exactly that many bytes. */
static size_t touched_bytes(const unsigned char *probe)
{
    size_t size = PROBE_BYTES;
    while (size > 0 && probe[size - 1] == UNTOUCHED)
        size--;
    return size;
}

static yoke_status mismatch(const char *what, size_t found, size_t expected)
{
    return YOKE_FAIL(
        YOKE_ERROR_SYSTEM,
        "this StarPU was configured differently from the one that the plugin was built for (%s is "
        "%zu, not %zu): rebuild the plugin against it",
        what, found, expected);
}

yoke_status host_check(void)
{
    int major, minor, release;
    starpu_get_version(&major, &minor, &release);
    if (major != STARPU_MAJOR_VERSION || minor != STARPU_MINOR_VERSION)
        return YOKE_FAIL(
            YOKE_ERROR_SYSTEM,
            "this is StarPU %d.%d, and the plugin was built for %d.%d: rebuild the plugin against it", major,
            minor, STARPU_MAJOR_VERSION, STARPU_MINOR_VERSION);

    void *probe = malloc(PROBE_BYTES);
    if (!probe)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to check StarPU");
    starpu_task_init(memset(probe, UNTOUCHED, PROBE_BYTES));
    const size_t task_bytes = touched_bytes(probe);
    starpu_codelet_init(memset(probe, UNTOUCHED, PROBE_BYTES));
    const size_t codelet_bytes = touched_bytes(probe);
    free(probe);
    if (task_bytes != sizeof(struct starpu_task))
        return mismatch("a task's size", task_bytes, sizeof(struct starpu_task));
    if (codelet_bytes != sizeof(struct starpu_codelet))
        return mismatch("a codelet's size", codelet_bytes, sizeof(struct starpu_codelet));

    const bool simulated = dlsym(RTLD_DEFAULT, "starpu_pthread_queue_init") != NULL;
    return simulated == host_is_simulated ? YOKE_OK : mismatch("SimGrid mode", simulated, host_is_simulated);
}

/* Nothing tells at run time whether drivers block, so only the very library of the build is trusted to poll.
 * Waking a polling worker wastes a little time; not waking a sleeping one hangs. */
bool host_workers_may_sleep(void)
{
#if defined(STARPU_NON_BLOCKING_DRIVERS) && !defined(STARPU_SIMGRID)
    Dl_info library;
    struct stat loaded, built;
    return !dladdr((void *)starpu_get_version, &library) || stat(library.dli_fname, &loaded) != 0 ||
           stat(YOKE_STARPU_LIBRARY, &built) != 0 || loaded.st_dev != built.st_dev ||
           loaded.st_ino != built.st_ino;
#else
    return true;
#endif
}
