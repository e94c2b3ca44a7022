/* Variables set for the length of StarPU's start-up, which reads some settings from nowhere else. */
#ifndef YOKE_SRC_ENVIRONMENT_H
#define YOKE_SRC_ENVIRONMENT_H

#define ENVIRONMENT_MAX_CHANGES 16

struct environment {
    int count;
    const char *names[ENVIRONMENT_MAX_CHANGES];
    char *earlier_values[ENVIRONMENT_MAX_CHANGES];
};

void environment_set(struct environment *changes, const char *name, const char *value);
/* Leaves a value that the user has set. */
void environment_default(struct environment *changes, const char *name, const char *value);
void environment_restore(struct environment *changes);

#endif
