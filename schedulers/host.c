/* Checks the StarPU that loaded the plugin against the one that it was built for. */
#include "schedulers/host.h"

#include <starpu.h>

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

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

static int has_build_id(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    static const char id[] = YOKE_STARPU_BUILD_ID;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
        if (part->p_type == PT_NOTE && sizeof id > 1 &&
            memmem((const void *)(library->dlpi_addr + part->p_vaddr), part->p_memsz, id, sizeof id - 1))
            return true;
    return false;
}

/* Nothing tells at run time whether drivers block, so only the very library of the build, wherever it has
 * been moved to, is trusted to poll. Waking a polling worker wastes time; not waking a sleeping one hangs. */
bool host_workers_may_sleep(void)
{
#ifdef STARPU_NON_BLOCKING_DRIVERS
    const bool polls = !host_is_simulated;
#else
    const bool polls = false;
#endif
    return !polls || !dl_iterate_phdr(has_build_id, NULL);
}
