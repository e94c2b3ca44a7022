/* libFuzzer's entry points, for the target that YOKE_FUZZ_TARGET names. scripts/fuzz.sh runs it. */
#include "tests/fuzz/target.h"

#include "apps/shared.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct target *target = targets;

static void link_seeds(void)
{
    glob_t seeds = target_seeds(target);
    holds(make_folder("seeds") == YOKE_OK);
    for (size_t i = 0; i < seeds.gl_pathc; i++)
        holds(symlink(seeds.gl_pathv[i], format_path("seeds/%zu", i).text) == 0);
    globfree(&seeds);
}

/* Without a target, it lists them. */
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("YOKE_FUZZ_TARGET");
    while (target->name && !(name && strcmp(name, target->name) == 0))
        target++;
    if (!target->name) {
        for (target = targets; target->name; target++)
            puts(target->name);
        exit(name != NULL);
    }
    link_seeds();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target_run(target, bytes, size);
    return 0;
}
