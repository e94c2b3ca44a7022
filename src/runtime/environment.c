/* Variables set for the length of StarPU's start-up, which reads some settings from nowhere else. */
#include "environment.h"

#include <stdlib.h>
#include <string.h>

void environment_set(struct environment *changes, const char *name, const char *value)
{
    const char *earlier = getenv(name);
    changes->names[changes->count] = name;
    changes->earlier_values[changes->count++] = earlier ? strdup(earlier) : NULL;
    setenv(name, value, 1);
}

void environment_default(struct environment *changes, const char *name, const char *value)
{
    if (!getenv(name))
        environment_set(changes, name, value);
}

void environment_restore(struct environment *changes)
{
    while (changes->count > 0) {
        const char *name = changes->names[--changes->count];
        char *earlier = changes->earlier_values[changes->count];
        if (earlier)
            setenv(name, earlier, 1);
        else
            unsetenv(name);
        free(earlier);
    }
}
