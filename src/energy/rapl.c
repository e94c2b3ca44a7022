/* Reads RAPL's counters, and on a sleeping thread often enough to see each time that they wrap round. */
#include "rapl.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define MOST_WATTS 4000 /* of one zone, with a wide margin */

struct zone {
    yoke_energy_part part;
    const char *folder;
    int64_t range, latest, total; /* microjoules */
    bool failed;
};

struct rapl {
    glob_t folders;
    struct zone *zones;
    int count;
    int64_t period_microseconds;
    pthread_mutex_t lock;
    pthread_cond_t closing;
    bool is_closing, has_watcher;
    pthread_t watcher;
};

static bool read_text(const char *folder, const char *name, char text[32])
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = file < 0 ? -1 : read(file, text, 31);
    if (file >= 0)
        close(file);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

/* Negative if it cannot be read. */
static int64_t read_number(const char *folder, const char *name)
{
    char text[32], *end;
    if (!read_text(folder, name, text))
        return -1;
    const int64_t value = strtoll(text, &end, 10);
    return end == text ? -1 : value;
}

static void update(struct zone *zone)
{
    const int64_t now = read_number(zone->folder, "energy_uj");
    zone->failed |= now < 0 || now > zone->range;
    if (zone->failed)
        return;
    zone->total += now >= zone->latest ? now - zone->latest : zone->range - zone->latest + now;
    zone->latest = now;
}

static void *watch(void *context)
{
    struct rapl *rapl = context;
    pthread_mutex_lock(&rapl->lock);
    while (!rapl->is_closing) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        const int64_t nanoseconds = until.tv_nsec + 1000 * rapl->period_microseconds;
        until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        pthread_cond_clockwait(&rapl->closing, &rapl->lock, CLOCK_MONOTONIC, &until);
        for (int i = 0; i < rapl->count; i++)
            update(&rapl->zones[i]);
    }
    pthread_mutex_unlock(&rapl->lock);
    return NULL;
}

/* The host's signals must go to the host's threads. */
static yoke_status start_watcher(struct rapl *rapl)
{
    sigset_t all, host;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host);
    const int error = pthread_create(&rapl->watcher, NULL, watch, rapl);
    pthread_sigmask(SIG_SETMASK, &host, NULL);
    rapl->has_watcher = error == 0;
    return error ? YOKE_FAIL(YOKE_ERROR_SYSTEM, "cannot start the energy meter's thread: %s", strerror(error))
                 : YOKE_OK;
}

/* "core" and "uncore" lie inside a package, and "psys" round everything. DRAM is apart, though listed inside.
 */
static bool find_part(const char *folder, yoke_energy_part *part)
{
    char name[32];
    read_text(folder, "name", name);
    *part = strncmp(name, "dram", 4) == 0 ? YOKE_ENERGY_MEMORY : YOKE_ENERGY_CPU;
    return *part == YOKE_ENERGY_MEMORY || strncmp(name, "package", 7) == 0;
}

yoke_status rapl_open(struct rapl **opened)
{
    struct rapl *rapl = *opened = malloc(sizeof *rapl);
    if (!rapl)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for an energy meter");
    *rapl = (struct rapl){.period_microseconds = 60000000,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .closing = PTHREAD_COND_INITIALIZER};
    /* AMD's zones have this name too. Those named intel-rapl-mmio are the same packages again. */
    const char *root = getenv("YOKE_POWERCAP");
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/intel-rapl:*", root && *root ? root : "/sys/class/powercap");
    if (glob(pattern, 0, NULL, &rapl->folders) != 0)
        return YOKE_OK;
    if (!(rapl->zones = calloc(rapl->folders.gl_pathc, sizeof *rapl->zones)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for an energy meter");
    bool readable = false;
    for (char **folder = rapl->folders.gl_pathv; *folder; folder++) {
        struct zone zone = {.folder = *folder, .range = read_number(*folder, "max_energy_range_uj")};
        if (!find_part(*folder, &zone.part))
            continue;
        update(&zone);
        rapl->zones[rapl->count++] = zone;
        readable |= !zone.failed;
        if (!zone.failed)
            rapl->period_microseconds = MIN(rapl->period_microseconds, MAX(zone.range / MOST_WATTS, 1000));
    }
    return readable ? start_watcher(rapl) : YOKE_OK;
}

void rapl_close(struct rapl *rapl)
{
    if (!rapl)
        return;
    pthread_mutex_lock(&rapl->lock);
    rapl->is_closing = true;
    pthread_cond_signal(&rapl->closing);
    pthread_mutex_unlock(&rapl->lock);
    if (rapl->has_watcher)
        pthread_join(rapl->watcher, NULL);
    globfree(&rapl->folders);
    free(rapl->zones);
    free(rapl);
}

void rapl_start(struct rapl *rapl)
{
    pthread_mutex_lock(&rapl->lock);
    for (struct zone *zone = rapl->zones; zone != rapl->zones + rapl->count; zone++) {
        zone->failed = !rapl->has_watcher;
        update(zone);
        zone->total = 0;
    }
    pthread_mutex_unlock(&rapl->lock);
}

double rapl_joules(struct rapl *rapl, yoke_energy_part part)
{
    double joules = 0;
    bool found = false;
    pthread_mutex_lock(&rapl->lock);
    for (struct zone *zone = rapl->zones; zone != rapl->zones + rapl->count; zone++)
        if (zone->part == part) {
            update(zone);
            joules += zone->failed ? NAN : 1e-6 * (double)zone->total;
            found = true;
        }
    pthread_mutex_unlock(&rapl->lock);
    return found ? joules : NAN;
}
