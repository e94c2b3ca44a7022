/* How Yoke's calls report failure: a status, and a message that names the cause. */
#ifndef YOKE_STATUS_H
#define YOKE_STATUS_H

#define YOKE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The values are also the exit statuses of the yoke command. */
typedef enum yoke_status {
    YOKE_OK = 0,
    YOKE_ERROR_NUMERICAL = 1, /* the input was valid, but the method gave no answer */
    YOKE_ERROR_INPUT = 2,     /* a bad argument, option or file */
    YOKE_ERROR_SYSTEM = 3     /* memory, a disk or a device failed */
} yoke_status;

/* The cause of this thread's latest failure. Never NULL; valid until the thread's next failure. */
YOKE_API const char *yoke_error_message(void);

/* Sets this thread's message. yoke_error_message() may be one of the arguments, to add context. */
YOKE_API void yoke_error_set(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: no such tensor", name);` */
#define YOKE_FAIL(status, ...) (yoke_error_set(__VA_ARGS__), (status))

/* Returns from the calling function if `call` fails. */
#define YOKE_TRY(call)                          \
    do {                                        \
        const yoke_status yoke_tried_ = (call); \
        if (yoke_tried_ != YOKE_OK)             \
            return yoke_tried_;                 \
    } while (0)

#ifdef __cplusplus
}
#endif

#endif
