/* The sections and keys of a flow case, and where in its file each stood. */
#ifndef YOKE_APPS_FLOW_CASE_KEYS_H
#define YOKE_APPS_FLOW_CASE_KEYS_H

#include "case.h"

#include <stddef.h>

enum key_type {
    KEY_NUMBER,   /* double */
    KEY_VECTOR,   /* double[3], of which two or three are given */
    KEY_COUNT,    /* int64_t */
    KEY_COUNTS,   /* int64_t[3], of which two or three are given */
    KEY_FORMULA,  /* struct formula */
    KEY_FORMULAS, /* struct formula[3], of which two or three are given */
    KEY_AXES,     /* bool[3], as in "x z" */
    KEY_FLAG,     /* bool */
    KEY_CHOICE,   /* int: the word's place in `choices` */
    KEY_TEXT,     /* char * */
    KEY_PATH      /* char * */
};
enum key_range { ANY_VALUE, NOT_NEGATIVE, POSITIVE, BELOW_ONE };

/* A key of the section "boundary" lies in a struct boundary, and any other in the struct flow_case. */
struct key {
    const char *section, *name;
    enum key_type type;
    enum key_range range;
    size_t offset;
    const char *const *choices; /* ends with NULL */
    unsigned boundary_types;    /* as bits: those that take the key */
};
/* Each section's keys are together. The last has no name. */
extern const struct key case_keys[];

enum { MAX_KEYS = 96 };
struct case_notes {
    int lines[MAX_KEYS]; /* 0: not given */
};

/* `return BAD_CASE(flow_case, line, "...")` gives a message that starts with the path and line. */
#define BAD_CASE(flow_case, line, format, ...) \
    YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%d: " format, (flow_case)->path, (line), ##__VA_ARGS__)
#define NO_MEMORY_FOR_CASE YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory for the case")

bool is_boundary_key(const struct key *key);
/* How many formulas its place holds. */
int formula_count(const struct key *key);
/* In capitals too, and with a space or hyphen for an underscore. With no `name`, the section's first key.
 * NULL if there is none. */
const struct key *find_key(const char *section, const char *name);
int key_line(const struct case_notes *notes, const char *section, const char *name);
/* Reads `text` into its place in `record`. */
yoke_status store_value(const struct flow_case *flow_case, const struct key *key, const char *text, int line,
                        void *record);
/* Frees what the record's keys own. */
void free_values(void *record, bool is_boundary);
void free_boundary(struct boundary *boundary);
/* Fills in the defaults that depend on other keys, and refuses keys that are missing or at odds. */
yoke_status complete_case(struct flow_case *flow_case);

/* For messages: "a, b, c", cut short if it is very long. Start from {0}. */
struct name_list {
    char text[1024];
};
void list_name(struct name_list *list, const char *name);

#endif
