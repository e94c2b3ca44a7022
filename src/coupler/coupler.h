/* What the coupler's files share. */
#ifndef YOKE_SRC_COUPLER_COUPLER_H
#define YOKE_SRC_COUPLER_COUPLER_H

#include "block.h"

#include "src/comm/comm.h"
#include "src/runtime/runtime.h"

/* The same on all ranks. */
struct schedule {
    int64_t calls;         /* of yoke_coupler_step */
    int64_t regular_steps; /* before the next frame */
    int64_t frames;        /* in the history */
    double time_step;      /* the mean over those */
};

/* The model's input or output, as [samples][frames][a frame's values]. */
struct sequences {
    yoke_array array;
    int64_t frames;
};

struct yoke_coupler {
    yoke_runtime *runtime;
    yoke_model *model;
    yoke_coupler_options options; /* its scaling points into `scaling` */
    double *scaling;              /* the offsets, then the scales */
    struct block block;
    int64_t block_index, blocks; /* among the ranks that have cells; the first is -1 on the others */
    struct schedule schedule;

    /* A history is used once, from its first frame on, so no frame is ever moved. */
    struct sequences history, forecast;
    int64_t samples, frame_values;

    char **fields; /* each component's array, in the current call */
    int64_t parts; /* that the block's rows are dealt into */
    double *rows;  /* scratch for each part */
};

/* ---- settings.c ---- */

/* Completes the options from the model's signature, and gives the shapes of one sample's arrays. */
yoke_status settings_resolve(yoke_coupler *coupler, int components, const yoke_coupler_options *options);
/* Fails on all ranks unless they have the same. */
yoke_status settings_compare(yoke_coupler *coupler);

/* The first HISTORY_SETTINGS say what the history's values mean. */
enum { HISTORY_SETTINGS = 7, SETTINGS = 11 };
struct settings {
    struct {
        const char *name;
        int64_t value;
    } entries[SETTINGS];
};
struct settings settings_of(const yoke_coupler *coupler);

/* ---- cubes.c: between yoke_runtime_begin and _end, and without other ranks. ---- */

yoke_status cubes_prepare(yoke_coupler *coupler);
/* From `fields` into that frame of the history. It fails at a value that the model could not take. */
yoke_status cubes_cut(yoke_coupler *coupler, int64_t frame);
/* Fails unless the forecast's last frame gives values that the field can hold. */
yoke_status cubes_check_forecast(yoke_coupler *coupler);
/* From that frame into `fields`. */
void cubes_put_back(yoke_coupler *coupler);

/* ---- state.c ---- */

/* Of whole 64-bit words, which need not be aligned. */
uint64_t checksum_of(const void *data, int64_t bytes);
/* yoke_coupler_restore_state, but for comm_finish. Messages start with `source`. */
yoke_status state_restore(yoke_coupler *coupler, const char *source, const void *buffer, int64_t bytes);

/* Says which rank failed, if there are several. */
yoke_status name_rank(const yoke_coupler *coupler, yoke_status status);

#endif
