/* The plugin's environment variables, and its one-line warnings. */
#ifndef YOKE_SCHEDULERS_SETTINGS_H
#define YOKE_SCHEDULERS_SETTINGS_H

#include <limits.h>
#include <stdbool.h>

struct settings {
    double alpha;               /* a fixed CPU share, or NaN */
    char state_path[PATH_MAX];  /* empty: nothing is kept */
    char report_path[PATH_MAX]; /* empty: no report; "-": standard error */
    bool tracing;
};

/* A bad value gets a warning and the default. */
void settings_read(struct settings *settings);

void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
