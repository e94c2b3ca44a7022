/* Starts StarPU, or attaches to the one that the program started, and waits for work.
 *
 * When Yoke starts StarPU, the creating thread is one of its CPU workers: make every call from that thread.
 * Between calls no worker uses CPU time. StarPU's own blocking calls would hang, so use yoke_wait. */
#ifndef YOKE_RUNTIME_H
#define YOKE_RUNTIME_H

#include <yoke/status.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct yoke_runtime yoke_runtime;

typedef enum yoke_device { YOKE_CPU, YOKE_CUDA, YOKE_OPENCL } yoke_device;
#define YOKE_DEVICE_KINDS 3

typedef struct yoke_runtime_options {
    const char *devices;         /* such as "cpu,opencl"; NULL: the CPUs and every real accelerator */
    const char *scheduler;       /* STARPU_SCHED overrides it; NULL: hybrid-alpha. Ignored when attaching */
    int cores;                   /* CPU workers; 0: one for each core that the process may use. Ditto */
    const char *trace_directory; /* gets paje.trace when the runtime is destroyed; NULL: no trace */
    const void *communicator;    /* points to the MPI_Comm of the ranks that work together; NULL: alone */
    bool join_launcher;          /* without `communicator`: all the ranks that mpirun or srun started */
} yoke_runtime_options;

typedef struct yoke_worker {
    yoke_device device;
    bool emulated; /* an OpenCL device that is really the CPU */
    char name[128];
} yoke_worker;

/* `options` may be NULL. Unless it attaches, a process has one runtime at a time, and creating it changes
 * environment variables for a moment: no other thread may use them meanwhile.
 * All ranks create and destroy it together, and fail together. If it initialised MPI, it finalises it. */
YOKE_API yoke_status yoke_runtime_create(const yoke_runtime_options *options, yoke_runtime **runtime);
/* Its models, couplers and solvers can then only be destroyed; destroy all else first. NULL is allowed. Fails
 * on another thread, or if a trace cannot be written. */
YOKE_API yoke_status yoke_runtime_destroy(yoke_runtime *runtime);

/* The name of the policy that is really running. */
YOKE_API const char *yoke_runtime_scheduler(const yoke_runtime *runtime);
/* The workers that Yoke uses; the array stays the runtime's. */
YOKE_API const yoke_worker *yoke_runtime_workers(const yoke_runtime *runtime, int *count);

/* This process's rank among those that share the runtime. `ranks` may be NULL. */
YOKE_API int yoke_runtime_rank(const yoke_runtime *runtime, int *ranks);
/* All ranks call this after work that may have failed on some of them only, such as reading a file. Each gets
 * the status and the message of the lowest rank that failed. */
YOKE_API yoke_status yoke_runtime_agree(yoke_runtime *runtime, yoke_status status);
/* All ranks call this, and get rank 0's values. */
YOKE_API yoke_status yoke_runtime_broadcast(yoke_runtime *runtime, double *values, int count);
/* All ranks call this, and get the sums of their values. */
YOKE_API yoke_status yoke_runtime_sum(yoke_runtime *runtime, double *values, int count);

/* The program's own tasks run between these two, which nest. The outermost end waits for them. */
YOKE_API yoke_status yoke_runtime_begin(yoke_runtime *runtime);
YOKE_API void yoke_runtime_end(yoke_runtime *runtime);
/* Works until no task is left. */
YOKE_API yoke_status yoke_wait(yoke_runtime *runtime);
/* Takes one turn as a worker, and says whether no task is left. */
YOKE_API yoke_status yoke_test(yoke_runtime *runtime, bool *done);

/* Calls `run` for each part from 0 to parts - 1 on this rank's cores, in any order, and returns
 * the first failure. `run` must not use the runtime. Traces show the tasks as `name`, a literal. */
typedef yoke_status yoke_part_function(void *context, int64_t part);
YOKE_API yoke_status yoke_runtime_parallel(yoke_runtime *runtime, const char *name, int64_t parts,
                                           yoke_part_function *run, void *context);
/* The same for the indices from 0 to count - 1, in ranges that start at the multiples of `size`. */
typedef yoke_status yoke_range_function(void *context, int64_t first, int64_t end);
YOKE_API yoke_status yoke_runtime_parallel_ranges(yoke_runtime *runtime, const char *name, int64_t count,
                                                  int64_t size, yoke_range_function *run, void *context);

/* "cpu", "cuda" or "opencl". */
YOKE_API const char *yoke_device_name(yoke_device device);
/* The scheduler plugin's path: the value for STARPU_SCHED_LIB. */
YOKE_API const char *yoke_sched_lib(void);
/* Fails if no policy has this name; else says whether it is one of the plugin's. */
YOKE_API yoke_status yoke_scheduler_find(const char *name, bool *in_plugin);
/* This process's rank under mpirun or srun, and 0 without them. `ranks` may be NULL. */
YOKE_API int yoke_launcher_rank(int *ranks);
YOKE_API const char *yoke_version(void);

#ifdef __cplusplus
}
#endif

#endif
