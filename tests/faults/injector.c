/* The stand-ins. A program's definitions come before any library's, also before a sanitiser's. */
#include "tests/faults/injector.h"

#include "schedulers/hash.h"

#include <yoke/status.h>

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* The loader allocates before a sanitiser has started. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))

enum { MAX_SEGMENTS = 8, MAX_PLACES = 1 << 14, FRAMES = 8 };

static struct series {
    bool has_struck;
    int trials, depth;
    void *frames[FRAMES]; /* of the latest fault */
    enum coverage coverage;
    struct places {
        int count;
        uint64_t hashes[MAX_PLACES];
    } tried[EACH_NEW_LINE + 1];
} * series;

static struct {
    uintptr_t start, bytes;
} own_code[MAX_SEGMENTS];

static _Atomic enum fault armed;
static atomic_int calls;
static bool tries_every_call, disk_is_full;

static int note_own_code(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)size;
    const bool is_own = !*object->dlpi_name || strstr(object->dlpi_name, "/libyoke");
    for (int i = 0, *next = count; is_own && i < object->dlpi_phnum && *next < MAX_SEGMENTS; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD && object->dlpi_phdr[i].p_flags & PF_X) {
            own_code[*next].start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
            own_code[(*next)++].bytes = object->dlpi_phdr[i].p_memsz;
        }
    return 0;
}

void injector_start_series(enum coverage coverage)
{
    if (!series)
        series = mmap(NULL, sizeof *series, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    series->trials = series->tried[EACH_PATH].count = 0;
    series->coverage = coverage;
    tries_every_call = getenv("YOKE_TEST_EVERY_FAULT");
    dl_iterate_phdr(note_own_code, &(int){0});
    backtrace((void *[1]){0}, 1); /* its first call loads a library */
}

void injector_arm(enum fault fault)
{
    series->has_struck = false;
    series->depth = 0;
    calls = 0;
    armed = fault;
}

bool injector_disarm(void)
{
    armed = NO_FAULT;
    series->trials += series->has_struck;
    return series->has_struck;
}

void injector_print_place(void)
{
    backtrace_symbols_fd(series->frames, series->depth, STDERR_FILENO);
}

static bool is_untried(const void *caller)
{
    if (tries_every_call)
        return calls++ == series->trials;
    void *frames[FRAMES];
    uint64_t place = (uintptr_t)caller;
    const int depth = backtrace(frames, FRAMES);
    /* One caller more tells apart the users of a helper that allocates. */
    for (int i = 1; i < depth; i++)
        if (series->coverage == EACH_PATH || frames[i - 1] == caller)
            place = hash_word(place, (uintptr_t)frames[i]);
    struct places *tried = &series->tried[series->coverage];
    for (int i = 0; i < tried->count; i++)
        if (tried->hashes[i] == place)
            return false;
    tried->hashes[tried->count++] = place;
    return true;
}

EARLY static bool is_own(const void *caller)
{
    for (int i = 0; i < MAX_SEGMENTS; i++)
        if ((uintptr_t)caller - own_code[i].start < own_code[i].bytes)
            return true;
    return false;
}

static bool strikes(enum fault fault, const void *caller)
{
    if (!is_untried(caller) || !atomic_compare_exchange_strong(&armed, &fault, NO_FAULT))
        return false;
    series->depth = backtrace(series->frames, FRAMES);
    return series->has_struck = true;
}

EARLY static bool lacks_memory(const void *caller)
{
    if (armed != FAILED_ALLOCATION || !is_own(caller) || !strikes(FAILED_ALLOCATION, caller))
        return false;
    errno = ENOMEM;
    return true;
}

static void *receive_termination(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    raise(SIGTERM);
    return unused;
}

static void cause(enum fault fault)
{
    pthread_t thread;
    if (fault == INTERRUPT) {
        kill(getpid(), SIGINT);
    } else if (fault == TERMINATION) {
        pthread_create(&thread, NULL, receive_termination, NULL);
        pthread_join(thread, NULL);
    } else { /* The limit also stops the writes that stdio makes. */
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0});
        disk_is_full = true;
    }
}

static bool lacks_room(const void *caller)
{
    const enum fault fault = armed;
    if (fault >= FULL_DISK && is_own(caller) && strikes(fault, caller))
        cause(fault);
    if (!disk_is_full || !is_own(caller))
        return false;
    errno = ENOSPC;
    return true;
}

#define STAND_IN(type, name, parameters, arguments, fails, failure)             \
    EARLY YOKE_API type name parameters                                         \
    {                                                                           \
        static __typeof__(name) *real;                                          \
        if (!real)                                                              \
            real = dlsym(RTLD_NEXT, #name);                                     \
        return fails(__builtin_return_address(0)) ? (failure) : real arguments; \
    }

/* clang-format off */
STAND_IN(void *, malloc, (size_t size), (size), lacks_memory, NULL)
STAND_IN(void *, calloc, (size_t count, size_t size), (count, size), lacks_memory, NULL)
STAND_IN(void *, realloc, (void *old, size_t size), (old, size), lacks_memory, NULL)
STAND_IN(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), lacks_memory, NULL)
STAND_IN(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), lacks_memory, NULL)
STAND_IN(int, posix_memalign, (void **block, size_t alignment, size_t size), (block, alignment, size),
         lacks_memory, ENOMEM)
STAND_IN(char *, strdup, (const char *text), (text), lacks_memory, NULL)
STAND_IN(char *, strndup, (const char *text, size_t size), (text, size), lacks_memory, NULL)
STAND_IN(FILE *, fopen, (const char *path, const char *mode), (path, mode), lacks_memory, NULL)
STAND_IN(FILE *, fopencookie, (void *cookie, const char *mode, cookie_io_functions_t functions),
         (cookie, mode, functions), lacks_memory, NULL)
STAND_IN(FILE *, open_memstream, (char **text, size_t *size), (text, size), lacks_memory, NULL)
STAND_IN(ssize_t, __getdelim, (char **line, size_t *room, int end, FILE *file), (line, room, end, file),
         lacks_memory, -1)

STAND_IN(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size), lacks_room, -1)
STAND_IN(ssize_t, sendfile, (int to, int from, off_t *offset, size_t size), (to, from, offset, size),
         lacks_room, -1)
STAND_IN(int, linkat, (int from, const char *old, int to, const char *name, int flags),
         (from, old, to, name, flags), lacks_room, -1)
/* clang-format on */

EARLY YOKE_API int asprintf(char **text, const char *format, ...)
{
    if (lacks_memory(__builtin_return_address(0)))
        return -1;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(text, format, arguments);
    va_end(arguments);
    return length;
}

/* No power is cut here, so waiting for the disk would only slow the trials. */
YOKE_API int fsync(int file)
{
    (void)file;
    return lacks_room(__builtin_return_address(0)) ? -1 : 0;
}

/* Replacing a file takes no room, so this is only a moment for a signal. */
YOKE_API int renameat(int from, const char *old, int to, const char *name)
{
    lacks_room(__builtin_return_address(0));
    return renameat2(from, old, to, name, 0);
}
