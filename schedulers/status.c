/* Each thread's error message. It lives in the lower library, so that the plugin and libyoke share it. */
#include <yoke/status.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[2048];

const char *yoke_error_message(void)
{
    return message;
}

void yoke_error_set(const char *format, ...)
{
    char text[sizeof message]; /* the old message may be among the arguments */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}
