/* Floats in the host's memory or an accelerator's, and arrays that have a copy in each.
 *
 * They stay outside StarPU's data management: a step on a GPU is so short that a transfer of StarPU's, after
 * the task, would be a large part of it; and a data set that does not fit must not be an abort. */
#ifndef YOKE_CODELETS_CONV_MEMORY_H
#define YOKE_CODELETS_CONV_MEMORY_H

#include "backend.h"

#include "codelets/accelerator.h"

/* A place is a memory: the host's, which all cores share, or that of one accelerator worker. */
#define HOST 0
#define MAX_PLACES 65

struct buffer {
    void *values;
    int64_t floats;
};

/* A NULL accelerator means the host. Growing loses the contents. */
yoke_status buffer_reserve(struct accelerator *accelerator, struct buffer *buffer, int64_t floats);
void buffer_free(struct accelerator *accelerator, struct buffer *buffer);
/* Reserves, and copies from the host. */
yoke_status buffer_upload(struct accelerator *accelerator, struct buffer *buffer, const float *values,
                          int64_t floats);

/* Both are for the accelerator's worker, and return once all that it has queued is done. */
yoke_status device_download(struct accelerator *accelerator, struct floats from, int64_t floats, float *to);
/* NULL has nothing to wait for. */
yoke_status device_wait(struct accelerator *accelerator);

struct mirror {
    int64_t floats;
    struct buffer copies[MAX_PLACES];
    bool is_current[MAX_PLACES];
};

static inline float *on_host(const struct mirror *mirror)
{
    return mirror->copies[HOST].values;
}

/* With zeros, on the host. */
yoke_status mirror_create(struct mirror *mirror, int64_t floats);
/* The other copies are now out of date. */
void mirror_written(struct mirror *mirror, int place);
/* Brings a place's copy up to date from the host's. */
yoke_status mirror_upload(struct mirror *mirror, int place, struct accelerator *accelerator);
/* Brings the host's copy up to date, if this place has the current one. */
yoke_status mirror_download(struct mirror *mirror, int place, struct accelerator *accelerator);

/* A step writes its results beside the old values, so that a bad step can be dropped. */
struct twins {
    struct mirror now, next;
};

void twins_advance(struct twins *twins, int written_place);

#endif
