/* Turns the ranks' traces from starpu_fxt_tool into one that ViTE reads without error.
 *
 * The tool can merge ranks only if they used StarPU-MPI. It also writes names without quotes, colours out of
 * range, and every task twice. */
#include "src/io/paje.h"

#include "src/io/input.h"
#include "src/io/text.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ROOT "MPIroot"

struct paje_merger {
    FILE *stream;
    int rank, ranks;
    /* Jansson's objects serve as sets and maps. */
    json_t *states;  /* the aliases of StarPU's own */
    json_t *colours; /* by the kernel's name */
    json_t *defined; /* "type name" for each task value written */
    int palette_used;
    double delay_ms;
};

/* Bit i: field i names a container or a link, so it must differ between ranks. */
static const unsigned ranked_fields[PAJE_KINDS] = {
    [7] = 0x1a,  [8] = 0x02,  [9] = 0x04,  [10] = 0x02, [11] = 0x02, [12] = 0x02,
    [13] = 0x02, [14] = 0x04, [15] = 0x04, [18] = 0x34, [19] = 0x34, [20] = 0x02,
    [21] = 0x02, [23] = 0x34, [24] = 0x34, [25] = 0x04, [26] = 0x02};

static bool is_task(const struct paje_line *line)
{
    return line->kind == PAJE_TASK || line->kind == PAJE_CONTEXT_TASK;
}

static void write_line(const struct paje_merger *merger, const struct paje_line *line)
{
    const bool root = line->kind == PAJE_CONTAINER && strcmp(line->fields[1], ROOT) == 0;
    if (root && merger->rank > 0)
        return;
    fprintf(merger->stream, "%d", line->kind);
    const bool delayed = merger->delay_ms > 0 && line->kind > PAJE_VALUE && line->count > 0 && !root;
    if (delayed) {
        /* In whole numbers, as the host's locale may have a decimal comma. */
        const long long nanoseconds = llround((plain_number(line->fields[0]) + merger->delay_ms) * 1e6);
        fprintf(merger->stream, "\t%lld.%06lld", nanoseconds / 1000000, nanoseconds % 1000000);
    }
    for (int i = delayed; i < line->count; i++) {
        const char *field = line->fields[i];
        const bool task_name = is_task(line) && i == 3;
        const char *quote = task_name || !*field || strpbrk(field, " #'%") ? "\"" : "";
        fprintf(merger->stream, "\t%s%s", quote, task_name ? PAJE_TASK_PREFIX : "");
        if (merger->ranks > 1 && ranked_fields[line->kind] >> i & 1 && !root && strcmp(field, ROOT) != 0)
            fprintf(merger->stream, "%d_", merger->rank);
        fprintf(merger->stream, "%s%s", field, quote);
    }
    fputc('\n', merger->stream);
}

/* None is near the reds and browns in which ViTE shows idle time and overhead. */
static uint32_t next_palette_colour(struct paje_merger *merger)
{
    static const uint32_t palette[] = {0x3b7dd8, 0x3aa657, 0xf2c230, 0x9467bd, 0x22b8c8, 0xe88ac2,
                                       0xa6c93a, 0x8fb8ed, 0x1f6f5c, 0xc5b0e0, 0x8a8f98, 0x27408b};
    return palette[merger->palette_used++ % (sizeof palette / sizeof *palette)];
}

static yoke_status define_task(struct paje_merger *merger, const struct paje_line *line)
{
    const char *type = line->fields[2], *name = line->fields[3];
    char key[256];
    snprintf(key, sizeof key, "%s %s", type, name);
    if (json_object_get(merger->defined, key))
        return YOKE_OK;
    const json_t *known = json_object_get(merger->colours, name);
    const uint32_t colour = known ? json_integer_value(known) : next_palette_colour(merger);
    if (json_object_set_new(merger->colours, name, json_integer(colour)) != 0 ||
        json_object_set_new_nocheck(merger->defined, key, json_true()) != 0)
        return out_of_memory(line->path);
    fprintf(merger->stream, "%d\t\"" PAJE_TASK_PREFIX "%s\"\t%s\t\"%s\"\t\"", PAJE_VALUE, name, type, name);
    /* In whole numbers, as the host's locale may have a decimal comma. */
    for (int shift = 16; shift >= 0; shift -= 8) {
        const unsigned thousandths = ((colour >> shift & 0xff) * 1000 + 127) / 255;
        fprintf(merger->stream, "%u.%03u%s", thousandths / 1000, thousandths % 1000, shift ? " " : "\"\n");
    }
    return YOKE_OK;
}

static yoke_status note_value(struct paje_merger *merger, const struct paje_line *line)
{
    const uint32_t uncoloured = 0x009966; /* what the tool gives a codelet that has no colour */
    int failed = 0;
    if (!line->generated)
        failed = json_object_set_new(merger->states, line->fields[0], json_true());
    else if (strcmp(line->fields[1], PAJE_WORKER_STATE) == 0 && paje_colour(line) != uncoloured)
        failed = json_object_set_new(merger->colours, line->fields[0], json_integer(paje_colour(line)));
    return failed ? out_of_memory(line->path) : YOKE_OK;
}

/* A mark for every push, pop and pause would hide the policy's decisions. */
static bool is_routine_event(const struct paje_line *line)
{
    const char *type = line->fields[1], *text = line->fields[3];
    return strcmp(type, "pu") == 0 || strcmp(type, "po") == 0 || strcmp(text, "starpu_pause") == 0 ||
           strcmp(text, "starpu_resume") == 0;
}

static bool is_wanted(const struct paje_merger *merger, const struct paje_line *line)
{
    if (line->kind <= PAJE_VALUE)
        return line->kind != PAJE_OTHER && merger->rank == 0 && !line->generated;
    /* A state that is not one of StarPU's is a task, which its TASK line repeats. */
    if (line->kind == PAJE_STATE)
        return json_object_get(merger->states, line->fields[3]);
    return line->kind != PAJE_EVENT || !is_routine_event(line);
}

static yoke_status merge_line(void *context, const struct paje_line *line)
{
    struct paje_merger *merger = context;
    if (line->header && merger->rank == 0)
        fputs(line->header, merger->stream);
    if (line->kind == PAJE_VALUE)
        YOKE_TRY(note_value(merger, line));
    if (is_task(line))
        YOKE_TRY(define_task(merger, line));
    if (is_wanted(merger, line))
        write_line(merger, line);
    return YOKE_OK;
}

static yoke_status note_meeting(void *ms, const struct paje_line *line)
{
    if (line->kind == PAJE_EVENT && strcmp(line->fields[3], PAJE_MEETING) == 0)
        *(double *)ms = plain_number(line->fields[0]);
    return YOKE_OK;
}

yoke_status paje_meeting_time(const char *path, double *ms)
{
    *ms = 0;
    return paje_read(path, note_meeting, ms);
}

struct paje_merger *paje_merger_create(FILE *stream, int ranks)
{
    struct paje_merger *merger = malloc(sizeof *merger);
    if (merger)
        *merger = (struct paje_merger){stream, 0, ranks, json_object(), json_object(), json_object(), 0, 0};
    return merger;
}

yoke_status paje_merger_add(struct paje_merger *merger, const char *path, double delay_ms)
{
    merger->delay_ms = delay_ms;
    YOKE_TRY(paje_read(path, merge_line, merger));
    merger->rank++;
    return YOKE_OK;
}

void paje_merger_free(struct paje_merger *merger)
{
    if (!merger)
        return;
    json_decref(merger->states);
    json_decref(merger->colours);
    json_decref(merger->defined);
    free(merger);
}
