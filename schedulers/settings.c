/* The plugin's environment variables, and its one-line warnings. */
#include "schedulers/settings.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void warn(const char *format, ...)
{
    char text[PATH_MAX + 256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "yoke: %s\n", text);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_off(const char *value)
{
    return strcmp(value, "0") == 0 || strcmp(value, "off") == 0;
}

static double read_alpha(void)
{
    const char *text = variable("YOKE_SCHED_ALPHA");
    const locale_t plain = text ? newlocale(LC_ALL_MASK, "C", NULL) : NULL; /* the host's may want a comma */
    if (!plain)
        return NAN;
    char *end;
    const double alpha = strtod_l(text, &end, plain);
    freelocale(plain);
    if (*end == '\0' && alpha >= 0 && alpha <= 1)
        return alpha;
    warn("YOKE_SCHED_ALPHA=%.40s is not a CPU share from 0 to 1; the share will be learned instead", text);
    return NAN;
}

static void set_path(char *path, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length >= PATH_MAX) {
        warn("the path for %s is too long, and is ignored", name);
        *path = '\0';
    }
}

/* Home folders are often shared between machines, so the file is named as StarPU names its own. */
static void read_state_path(char *path)
{
    const char *name = "YOKE_SCHED_STATE", *given = variable(name);
    const char *cache = variable("XDG_CACHE_HOME"), *home = variable("HOME");
    const char *host = variable("STARPU_HOSTNAME");
    char real_host[256] = "localhost";
    if (!host) {
        gethostname(real_host, sizeof real_host - 1);
        host = real_host;
    }
    if (given && !is_off(given))
        set_path(path, name, "%s", given);
    else if (!given && (cache || home))
        set_path(path, name, "%s%s/yoke/learned/%s.state", cache ? cache : home, cache ? "" : "/.cache",
                 host);
}

static void read_report_path(char *path)
{
    const char *name = "YOKE_SCHED_REPORT", *given = variable(name);
    if (given && !is_off(given))
        set_path(path, name, "%s", strcmp(given, "1") == 0 ? "-" : given);
}

void settings_read(struct settings *settings)
{
    *settings = (struct settings){.alpha = read_alpha(), .tracing = variable("STARPU_FXT_TRACE") != NULL};
    read_state_path(settings->state_path);
    read_report_path(settings->report_path);
}
