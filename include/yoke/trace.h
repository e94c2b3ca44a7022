/* Records a run as DIRECTORY/paje.trace, for ViTE, and reads such a trace back. */
#ifndef YOKE_TRACE_H
#define YOKE_TRACE_H

#include <yoke/status.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Recording. A Yoke runtime does this itself when it is given a trace_directory. ---- */

typedef struct yoke_recording yoke_recording;

/* Creates the folder, and sets the environment so that a StarPU started next, in this process or in a child,
 * records into it. The ranks of one mpirun may share the folder. */
YOKE_API yoke_status yoke_recording_start(const char *directory, yoke_recording **recording);
/* After StarPU has shut down: restores the environment, runs starpu_fxt_tool, and frees `recording` whether
 * or not that succeeds. The last rank to finish writes paje.trace. NULL is allowed. */
YOKE_API yoke_status yoke_recording_finish(yoke_recording *recording);
/* Restores the environment and frees `recording`, leaving any earlier paje.trace. NULL is allowed. */
YOKE_API void yoke_recording_discard(yoke_recording *recording);

/* ---- Reading. Times count from StarPU's start, and all names are UTF-8. ---- */

typedef struct yoke_trace_kernel {
    char *name;
    uint32_t colour; /* 0xRRGGBB */
} yoke_trace_kernel;

typedef struct yoke_trace_task {
    double start_seconds, end_seconds;
    int worker, kernel; /* indexes into the trace's lists */
} yoke_trace_task;

/* A policy's decision, or a mark that the program made. */
typedef struct yoke_trace_event {
    double seconds;
    char *text;
} yoke_trace_event;

typedef struct yoke_trace {
    int64_t worker_count, kernel_count, task_count, event_count;
    char **workers;
    yoke_trace_kernel *kernels;
    yoke_trace_task *tasks; /* each worker's are in order of time */
    yoke_trace_event *events;
} yoke_trace;

/* Reads a paje.trace that Yoke or starpu_fxt_tool wrote. */
YOKE_API yoke_status yoke_trace_read(const char *path, yoke_trace *trace);
/* Frees the lists and zeroes the struct. A zeroed struct is allowed. */
YOKE_API void yoke_trace_free(yoke_trace *trace);

#ifdef __cplusplus
}
#endif

#endif
