/* The lines of a Paje trace, as starpu_fxt_tool writes them, and the merging of such traces for ViTE. */
#ifndef YOKE_IO_PAJE_H
#define YOKE_IO_PAJE_H

#include <yoke/io.h>

#include <stdbool.h>

/* StarPU's numbers for the lines that Yoke reads, with their fields. */
enum paje_kind {
    PAJE_OTHER,
    PAJE_LAST_TYPE = 5,     /* kinds 1 to 5 define types */
    PAJE_VALUE = 6,         /* alias, type, name, colour */
    PAJE_CONTAINER = 7,     /* time, alias, type, parent, name */
    PAJE_EVENT = 9,         /* time, type, container, text */
    PAJE_STATE = 10,        /* time, container, type, value */
    PAJE_TASK = 20,         /* time, container, type, value, details; follows a STATE with that value */
    PAJE_CONTEXT_TASK = 21, /* the same, in a scheduling context */
    PAJE_KINDS = 27
};

#define PAJE_WORKER_STATE "WS"
/* Begins the alias of a task's value in a merged trace, so that it cannot be taken for one of StarPU's
 * states. */
#define PAJE_TASK_PREFIX "task:"
/* The text of an event that all ranks record at the same moment. */
#define PAJE_MEETING "ranks_meet"

enum { PAJE_MAX_FIELDS = 24 };

struct paje_line {
    const char *path;
    int64_t number;
    enum paje_kind kind;
    const char *header; /* the whole line, if it starts with %; else NULL */
    bool generated;     /* made from the run, with tabs; StarPU's fixed definitions have spaces */
    int count;
    char *fields[PAJE_MAX_FIELDS]; /* after the kind, without quotes or control characters, in UTF-8 */
};

typedef yoke_status paje_line_reader(void *context, const struct paje_line *line);

/* A line of a kind that is named above has at least the fields listed there. */
yoke_status paje_read(const char *path, paje_line_reader *read, void *context);

/* 0xRRGGBB, from a VALUE line. StarPU writes 0 to 1, but 0 to 255 for a codelet's own colour. */
uint32_t paje_colour(const struct paje_line *line);

/* The time of PAJE_MEETING, or 0 if the trace has none. */
yoke_status paje_meeting_time(const char *path, double *ms);

/* Writes one trace from those of all ranks, added in order, and gives each kernel a colour of its own. */
struct paje_merger;
/* NULL if there is no memory. */
struct paje_merger *paje_merger_create(FILE *stream, int ranks);
/* `delay_ms` is added to the rank's times. */
yoke_status paje_merger_add(struct paje_merger *merger, const char *path, double delay_ms);
/* NULL is allowed. */
void paje_merger_free(struct paje_merger *merger);

#endif
