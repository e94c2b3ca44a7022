/* Spreads a model's calls over the ranks of a job, and learns what each rank can take. It needs no StarPU.
 *
 * A call is: job_start, job_progress until it returns true, job_end. All ranks make them together, within a
 * public call of `comm`. */
#ifndef YOKE_SRC_INFER_JOB_H
#define YOKE_SRC_INFER_JOB_H

#include "courier.h"
#include "pace.h"

struct job {
    struct comm *comm;
    struct engine *engine;
    double alpha; /* NaN: learned */
    struct member *members;
    struct workgroups groups;

    struct paces paces;
    uint64_t shapes;
    bool is_warm; /* its accelerators have run, so their kernels are loaded */

    struct offer *offers;
    struct sharing sharing;
    int64_t *surplus;
    struct move *moves;
    char *inbox;
    int64_t inbox_bytes;

    /* The current round. */
    struct samples own, work; /* those that this rank brings, and those that it computes */
    int64_t kept;
    struct courier courier;
    double started_at;
    bool is_progressing, is_done;

    int64_t moved_samples; /* in the current call, on all ranks */
};

/* `self.node` is filled in. The job may take away a server's only core: see members[rank]. Destroy it even
 * after a failure. */
yoke_status job_create(struct job *job, struct comm *comm, struct engine *engine, struct member self,
                       double alpha);
void job_destroy(struct job *job);

/* `shapes` tells samples of different shapes apart. After a failure no message or task is left. */
yoke_status job_start(struct job *job, const struct samples *samples, uint64_t shapes);
/* Whether this rank has no work left. It never waits, and may be called from the engine's tasks. */
bool job_progress(struct job *job);
/* Whether any sample is sent to or from this rank. If none is, job_end needs no job_progress before it. */
bool job_has_messages(const struct job *job);
/* The status is this rank's own. */
yoke_status job_end(struct job *job);

#endif
