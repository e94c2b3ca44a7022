/* Runs sparse jobs on data that lie in host memory: as tasks, or by a plain call when they are too small. */
#ifndef YOKE_SRC_SPARSE_ENGINE_H
#define YOKE_SRC_SPARSE_ENGINE_H

#include "codelets/sparse/codelets.h"

#undef YOKE_KERNEL_ATTRIBUTES
#define YOKE_KERNEL_ATTRIBUTES VECTOR_CLONES

#include "codelets/host_memory.h"
#include "src/comm/comm.h"
#include "src/runtime/runtime.h"

#include <yoke/sparse.h>

#define ALLOCATE(pointer, count) host_allocate(((count) + 1) * sizeof *(pointer), (void **)&(pointer))
/* A local array from ALLOCATE, released at the end of its scope. It must start as NULL. */
#define SCOPED __attribute__((cleanup(release_scoped)))

static inline void release_scoped(void *pointer)
{
    host_release(*(void **)pointer);
}

struct engine {
    struct runtime_service service; /* first */
    yoke_runtime *runtime;
    struct comm *comm;
    int cores, accelerators;
    bool emulates;        /* an accelerator is really the CPU */
    int64_t device_bytes; /* of the smallest. StarPU waits for ever for room for a task that needs more */
    struct batch *batch;
    struct chain *chain;
    struct transfer *transfers, **last_transfer;
    struct sparse_context context;
};

/* Its handle is made when a task or the user first needs it. Until then only the caller touches the data. */
struct buffer {
    double *host;
    int64_t count;
    starpu_data_handle_t handle;
    bool is_scalar;
    bool is_exposed; /* the program has its handle, and may use it at any time */
};

#define MAX_USES (2 * MAX_BLOCKS + ROW_BUFFERS)

struct uses {
    int count;
    struct buffer *buffers[MAX_USES];
    enum starpu_data_access_mode modes[MAX_USES];
};

/* A public call that waits runs between these two. `leave` makes all ranks agree on the status. */
yoke_status engine_enter(yoke_runtime *runtime, struct engine **engine);
yoke_status engine_leave(struct engine *engine, yoke_status status);
/* Waits for the library's tasks and messages, and reports a device's failure. */
yoke_status engine_drain(struct engine *engine);

starpu_data_handle_t buffer_handle(struct buffer *buffer);
starpu_data_handle_t buffer_expose(struct engine *engine, struct buffer *buffer);
/* Works until the host may use the data so. */
void buffer_acquire(struct engine *engine, struct buffer *buffer, enum starpu_data_access_mode mode);
void buffer_release(struct buffer *buffer);
/* Waits for its tasks, and drops its handle and its copies on devices. */
void buffer_retire(struct engine *engine, struct buffer *buffer);

/* Returns the buffer's place. One that is used twice gets both modes. */
int uses_add(struct uses *uses, struct buffer *buffer, enum starpu_data_access_mode mode);
int64_t uses_bytes(const struct uses *uses);

void run_directly(struct engine *engine, struct starpu_codelet *codelet, void *job, const struct uses *uses);
/* Copies the job. NULL if there is no memory. */
struct starpu_task *make_task(struct starpu_codelet *codelet, const void *job, size_t job_bytes,
                              const struct uses *uses);

/* Holds a job back, to go to the accelerator with those that follow. Flush before any other use of its data;
 * waiting does. */
yoke_status batch_add(struct engine *engine, const char *name, const struct starpu_codelet *codelet,
                      const void *job, size_t job_bytes, const struct uses *uses);
void batch_flush(struct engine *engine);
/* The same for what the cores hold back (chain.h). */
void chain_flush(struct engine *engine);

static inline void engine_flush(struct engine *engine)
{
    chain_flush(engine);
    batch_flush(engine);
}

#endif
