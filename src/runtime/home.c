/* The folder in which StarPU keeps its bus calibration. */
#include "home.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool make_folders(const char *path)
{
    char parent[PATH_MAX];
    for (size_t end = 1; end <= strlen(path); end++)
        if (path[end] == '/' || !path[end]) {
            snprintf(parent, sizeof parent, "%.*s", (int)end, path);
            if (mkdir(parent, 0777) != 0 && errno != EEXIST)
                return false;
        }
    return true;
}

/* Each host has files of its own. On a file system without locks, start-up goes ahead unguarded. */
static int lock_host(const char *folder)
{
    char host[HOST_NAME_MAX + 1] = "", path[2 * PATH_MAX];
    gethostname(host, sizeof host - 1);
    const char *alias = getenv("STARPU_HOSTNAME");
    snprintf(path, sizeof path, "%s/%s.yoke-lock", folder, alias && *alias ? alias : host);
    const int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    while (lock >= 0 && flock(lock, LOCK_EX) != 0 && errno == EINTR)
        continue;
    return lock;
}

yoke_status home_lock(int *lock)
{
    static const char *const variables[] = {"STARPU_PERF_MODEL_DIR", "XDG_CACHE_HOME", "STARPU_HOME", "HOME"};
    *lock = -1;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *home = getenv(variables[i]);
        if (!home)
            continue;
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/%s", home, i == 0 ? "" : ".starpu/sampling");
        /* StarPU would abort. */
        if (!make_folders(folder) || access(folder, W_OK | X_OK) != 0)
            return YOKE_FAIL(YOKE_ERROR_SYSTEM,
                             "StarPU cannot write its files in %s (%s): set %s to another folder", home,
                             strerror(errno), i < 3 ? variables[i] : "STARPU_HOME");
        *lock = lock_host(folder);
        break;
    }
    return YOKE_OK;
}

void home_unlock(int lock)
{
    if (lock >= 0)
        close(lock);
}
