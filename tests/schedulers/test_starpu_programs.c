/* Runs those of StarPU's own examples and tests that have been built, under each policy and set of devices.
 * $YOKE_REPEATS repeats each run, and $YOKE_PROGRAMS is a pattern that picks among them. */
#include "tests/support/support.h"

#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { SKIPPED = 77 };

static const char *const policies[] = {"hybrid-alpha", "hybrid-tabu", "hybrid-fuse"};
static const char *const devices[] = {
    "STARPU_HOSTNAME=plain STARPU_NCPU=2 STARPU_NOPENCL=0",
    "STARPU_HOSTNAME=hybrid STARPU_NCPU=2 STARPU_NOPENCL=1 STARPU_OPENCL_ON_CPUS=1"};

static const char *variable(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value ? value : fallback;
}

/* The receipt shows that the policy really ran. Every other run starts cold. */
static void run_once(const char *command_file, const char *policy, const char *device, long repeat)
{
    const struct command_result result = run_command(
        "rm -f receipt %s; env %s STARPU_SCHED=%s "
        "STARPU_SCHED_LIB=\"$YOKE_BUILD_DIR/.libs/libyoke-sched.so\" "
        "STARPU_NCUDA=0 STARPU_WORKERS_NOBIND=1 POCL_MAX_PTHREAD_COUNT=1 OMPI_MCA_btl=self,vader "
        "YOKE_SCHED_STATE=learned YOKE_SCHED_RECEIPT=receipt timeout 120 sh '%s' && grep -qx %s receipt",
        repeat % 2 ? "" : "learned", device, policy, command_file, policy);
    /* A program about accelerators rightly declines to run without one. */
    const bool declined = result.status == SKIPPED && device == devices[0];
    require(result.status == 0 || declined, "status %d under %s with %s, run %ld:\n%s", result.status, policy,
            device, repeat + 1, result.err);
}

static void passes_under_every_policy(void **state)
{
    if (!*state)
        skip_because("StarPU's examples are not built; ./quickstart test builds some, and conformance all");
    const long repeats = strtol(variable("YOKE_REPEATS", "1"), NULL, 10);
    for (int device = 0; device < 2; device++)
        for (int policy = 0; policy < 3; policy++)
            for (long repeat = 0; repeat < repeats; repeat++)
                run_once(*state, policies[policy], devices[device], repeat + policy);
}

int main(void)
{
    char pattern[4096];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "%s/starpu-programs/%s.command", variable("YOKE_BUILD_DIR", "."),
             variable("YOKE_PROGRAMS", "*"));
    glob(pattern, GLOB_BRACE, NULL, &found);

    int failures = 0;
    for (size_t i = 0; i == 0 || i < found.gl_pathc; i++) {
        char *path = found.gl_pathc ? found.gl_pathv[i] : NULL;
        const struct CMUnitTest tests[] = {{.name = path ? basename(path) : "starpu_programs",
                                            .test_func = passes_under_every_policy,
                                            .initial_state = path}};
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    globfree(&found);
    return failures > 0;
}
