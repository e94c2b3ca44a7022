/* What was learned on this machine, kept between runs: named records of a few numbers each. */
#ifndef YOKE_SCHEDULERS_STATE_H
#define YOKE_SCHEDULERS_STATE_H

#include <stdbool.h>
#include <stddef.h>

enum { STATE_KEY_SIZE = 320, STATE_VALUES = 4 };

struct record {
    char key[STATE_KEY_SIZE];
    double values[STATE_VALUES]; /* finite, and not negative */
    bool is_new;
};

struct state {
    struct record *records; /* the least recently learned first */
    size_t count, capacity;
};

/* A missing file is an empty state. A damaged or newer one is too, with a warning. */
void state_load(struct state *state, const char *path);

/* Merges the new records into the file, which other processes may be doing at the same time. */
void state_save(const struct state *state, const char *path);

void state_clear(struct state *state);

/* The record's values, or NULL. They last until the next state_put. */
const double *state_get(const struct state *state, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void state_put(struct state *state, const double values[STATE_VALUES], const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
