/* Preloaded, makes StarPU look like another build of it, as $OTHER_STARPU says: "version" or "codelet". */
#include <yoke/status.h>

#include <starpu.h>

#include <stdlib.h>
#include <string.h>

static int differs_in(const char *what)
{
    const char *difference = getenv("OTHER_STARPU");
    return difference && strcmp(difference, what) == 0;
}

YOKE_API void starpu_get_version(int *major, int *minor, int *release)
{
    *major = STARPU_MAJOR_VERSION;
    *minor = STARPU_MINOR_VERSION + differs_in("version");
    *release = 0;
}

YOKE_API void starpu_codelet_init(struct starpu_codelet *codelet)
{
    memset(codelet, 0, sizeof *codelet - differs_in("codelet") * sizeof(long));
}
