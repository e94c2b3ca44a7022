/* The state file: "yoke-state 1", a line for each record (its numbers, then its key), and "end CHECKSUM". */
#include "schedulers/state.h"

#include "schedulers/hash.h"
#include "schedulers/held_signals.h"
#include "schedulers/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT = 1, MAX_RECORDS = 4096, LINE_SIZE = STATE_KEY_SIZE + 32 * STATE_VALUES };
static const double largest_value = 1e18;

enum verdict { READ, DAMAGED, NEWER, UNREADABLE };

/* False without memory. */
static bool append(struct state *state, const struct record *record)
{
    if (state->count == state->capacity) {
        const size_t capacity = 2 * state->capacity + 16;
        struct record *records = realloc(state->records, capacity * sizeof *records);
        if (!records)
            return false;
        state->records = records;
        state->capacity = capacity;
    }
    state->records[state->count++] = *record;
    return true;
}

/* Without memory a new record is lost, which costs only the time to learn it again. */
static void replace(struct state *state, const struct record *record)
{
    for (size_t i = 0; i < state->count; i++)
        if (strcmp(state->records[i].key, record->key) == 0) {
            memmove(&state->records[i], &state->records[i + 1], (--state->count - i) * sizeof *record);
            break;
        }
    append(state, record);
}

static bool is_valid(double value)
{
    return value >= 0 && value <= largest_value;
}

static bool parse_record(const char *line, struct record *record)
{
    for (int i = 0; i < STATE_VALUES; i++) {
        char *end;
        record->values[i] = strtod(line, &end);
        if (end == line || *end != ' ' || !is_valid(record->values[i]))
            return false;
        line = end + 1;
    }
    const size_t length = strcspn(line, "\n");
    snprintf(record->key, sizeof record->key, "%.*s", (int)length, line);
    return length < sizeof record->key && line[length] == '\n';
}

static enum verdict parse(FILE *file, struct state *state)
{
    static const char heading[] = "yoke-state ";
    char line[LINE_SIZE];
    if (!fgets(line, sizeof line, file) || strncmp(line, heading, strlen(heading)) != 0)
        return ferror(file) ? UNREADABLE : DAMAGED;
    const long version = strtol(line + strlen(heading), NULL, 10);
    if (version != FORMAT)
        return version > FORMAT ? NEWER : DAMAGED;

    uint64_t checksum = HASH_SEED;
    while (fgets(line, sizeof line, file) && state->count <= MAX_RECORDS) {
        if (strncmp(line, "end ", 4) == 0)
            return strtoull(line + 4, NULL, 16) == checksum && fgetc(file) == EOF ? READ : DAMAGED;
        struct record record = {.is_new = false};
        if (!parse_record(line, &record))
            break;
        checksum = hash_text(checksum, line);
        if (!append(state, &record))
            return UNREADABLE;
    }
    return ferror(file) ? UNREADABLE : DAMAGED;
}

static void print(FILE *file, const struct state *state)
{
    uint64_t checksum = HASH_SEED;
    fprintf(file, "yoke-state %d\n", FORMAT);
    for (size_t i = state->count > MAX_RECORDS ? state->count - MAX_RECORDS : 0; i < state->count; i++) {
        const double *values = state->records[i].values;
        char line[LINE_SIZE];
        snprintf(line, sizeof line, "%.9g %.9g %.9g %.9g %s\n", values[0], values[1], values[2], values[3],
                 state->records[i].key);
        checksum = hash_text(checksum, line);
        fputs(line, file);
    }
    fprintf(file, "end %016" PRIx64 "\n", checksum);
}

/* The host program's locale may write decimal commas. Returns what end_plain_numbers needs. */
static locale_t begin_plain_numbers(void)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    return plain ? uselocale(plain) : NULL;
}

static void end_plain_numbers(locale_t previous)
{
    if (previous)
        freelocale(uselocale(previous));
}

/* A pipe would block the reader, and saving would replace a device. */
static bool is_special(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
}

static enum verdict read_state(struct state *state, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT || errno == ENOTDIR ? READ : UNREADABLE;
    const locale_t previous = begin_plain_numbers();
    const enum verdict verdict = parse(file, state);
    end_plain_numbers(previous);
    fclose(file);
    if (verdict != READ)
        state_clear(state);
    return verdict;
}

void state_load(struct state *state, const char *path)
{
    if (is_special(path)) {
        warn("%s is not a regular file, so nothing learned is kept; check YOKE_SCHED_STATE", path);
        return;
    }
    const enum verdict verdict = read_state(state, path);
    if (verdict == DAMAGED)
        warn("%s is damaged or is no state file; learning afresh (it is safe to delete)", path);
    else if (verdict == NEWER)
        warn("%s was written by a newer Yoke; learning afresh, and leaving it alone", path);
    else if (verdict == UNREADABLE)
        warn("cannot read %s: %s; learning afresh", path, strerror(errno));
}

static void make_parent_folders(const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(folder, 0777);
        *slash = '/';
    }
}

static bool write_state(const struct state *state, const char *path)
{
    char temporary[PATH_MAX + 16];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    HOLD_SIGNALS;
    const int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    FILE *file = fdopen(descriptor, "w");
    bool written = false;
    if (file) {
        const locale_t previous = begin_plain_numbers();
        print(file, state);
        end_plain_numbers(previous);
        written = fflush(file) == 0 && !ferror(file) && fsync(descriptor) == 0;
    }
    written = (file ? fclose(file) : close(descriptor)) == 0 && written && rename(temporary, path) == 0;
    const int cause = errno;
    if (!written)
        unlink(temporary);
    errno = cause;
    return written;
}

/* Renaming keeps the file whole; the lock only keeps writers from dropping each other's records. So if it
 * cannot be had in five seconds, or at all, saving goes ahead. Returns the descriptor to close, or -1. */
static int lock_beside(const char *path)
{
    char name[PATH_MAX + 16];
    snprintf(name, sizeof name, "%s.lock", path);
    const int descriptor = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    for (int attempt = 0; descriptor >= 0 && attempt < 2500; attempt++) {
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(2000);
    }
    return descriptor;
}

/* A wrong YOKE_SCHED_STATE may name a file that the user wants, so a damaged one is moved, not destroyed. */
static void set_aside(const char *path)
{
    char name[PATH_MAX + 16];
    snprintf(name, sizeof name, "%s.damaged", path);
    rename(path, name);
}

void state_save(const struct state *state, const char *path)
{
    bool any_new = false;
    for (size_t i = 0; i < state->count; i++)
        any_new |= state->records[i].is_new;
    if (!any_new || is_special(path))
        return;

    make_parent_folders(path);
    const int lock = lock_beside(path);
    struct state merged = {0};
    const enum verdict verdict = read_state(&merged, path);
    if (verdict == DAMAGED)
        set_aside(path);
    for (size_t i = 0; i < state->count; i++)
        if (state->records[i].is_new)
            replace(&merged, &state->records[i]);
    if ((verdict == READ || verdict == DAMAGED) && !write_state(&merged, path))
        warn("cannot write %s: %s; what was learned is not kept", path, strerror(errno));
    state_clear(&merged);
    if (lock >= 0)
        close(lock);
}

void state_clear(struct state *state)
{
    free(state->records);
    *state = (struct state){0};
}

static void format_key(char *key, const char *format, va_list arguments)
{
    vsnprintf(key, STATE_KEY_SIZE, format, arguments);
    for (; *key; key++)
        if ((unsigned char)*key < ' ')
            *key = '?';
}

const double *state_get(const struct state *state, const char *format, ...)
{
    char key[STATE_KEY_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_key(key, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < state->count; i++)
        if (strcmp(state->records[i].key, key) == 0)
            return state->records[i].values;
    return NULL;
}

void state_put(struct state *state, const double values[STATE_VALUES], const char *format, ...)
{
    struct record record = {.is_new = true};
    for (int i = 0; i < STATE_VALUES; i++) {
        if (!is_valid(values[i]))
            return;
        record.values[i] = values[i];
    }
    va_list arguments;
    va_start(arguments, format);
    format_key(record.key, format, arguments);
    va_end(arguments);
    replace(state, &record);
}
