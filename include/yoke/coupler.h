/* Lets a model skip time steps of a solver on a structured grid: it cuts the field into cubes, keeps their
 * history, forecasts them, and puts the field back.
 *
 * Each rank has its own block of the field. All ranks make every call together, and fail together, unless a
 * call says that it involves no other rank. */
#ifndef YOKE_COUPLER_H
#define YOKE_COUPLER_H

#include <yoke/model.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct yoke_coupler yoke_coupler;

/* How this rank's block lies in memory. Axes are x, y, z, and strides count values, not bytes. By default x
 * is the fastest, as in C's u[component][z][y][x] and Fortran's u(x, y, z, component). */
typedef struct yoke_field_layout {
    int64_t size[3];                           /* cells without ghosts; a 0 means that this rank has none */
    int64_t ghosts_before[3], ghosts_after[3]; /* layers that are neither read nor written */
    int64_t stride[3];                         /* from a cell to the next; all 0: no padding */
    int64_t component_stride;                  /* within one array; 0: as `interleaved` implies */
    int components;                            /* the same on all ranks; 0: one */
    yoke_type type;                            /* YOKE_FLOAT32 or YOKE_FLOAT64 */
    bool interleaved;                          /* C's u[z][y][x][component] */
} yoke_field_layout;

/* The same on all ranks. */
typedef struct yoke_coupler_options {
    int64_t cube;              /* cells along a cube's edge; 0: the model's */
    int64_t frames;            /* that the model reads; 0: the model's, or 5 if it takes any number */
    int64_t forecast_frames;   /* that it writes; 0: the model's, or 2 if it gives any number */
    int64_t interval;          /* time steps from one frame to the next, as in training; 0: one */
    int64_t forecast_interval; /* the same between the frames that it writes; 0: `interval` */
    int64_t warm_up_steps;     /* regular steps before the first history begins */
    int64_t rest_steps;        /* regular steps between a forecast and the next history */
    /* One for each component, or NULL; they are copied. The model sees (value - offset) / scale. */
    const double *offset, *scale;
    bool joint_components; /* a frame holds all components of a cube, rather than each being a sample */
} yoke_coupler_options;

typedef enum yoke_step_kind {
    YOKE_STEP_REGULAR,  /* nothing is done */
    YOKE_STEP_COUPLING, /* the field joins the history */
    YOKE_STEP_INFERENCE /* it completes the history, and is replaced by the last frame of the forecast */
} yoke_step_kind;

/* How far the solver must move its clock. Both are 0 unless an inference step has succeeded. */
typedef struct yoke_advance {
    int64_t steps;
    double time; /* `steps` times the mean of the time steps that came with the history's frames */
    yoke_step_kind kind;
} yoke_advance;

/* The model has one input, [frames, cube^3] or [frames, cube, cube, cube] for each sample, and one output of
 * the same form. It must belong to `runtime` and outlive the coupler. `options` may be NULL. */
YOKE_API yoke_status yoke_coupler_create(yoke_runtime *runtime, yoke_model *model,
                                         const yoke_field_layout *layout, const yoke_coupler_options *options,
                                         yoke_coupler **coupler);
/* NULL is allowed. It involves no other rank. */
YOKE_API void yoke_coupler_destroy(yoke_coupler *coupler);
/* With every default filled in. They stay the coupler's. */
YOKE_API const yoke_coupler_options *yoke_coupler_get_options(const yoke_coupler *coupler);

/* Call it once for each time step. `field` is the array's first value, ghosts included; it may move between
 * calls, and be NULL on a rank without cells. A regular step reads neither it nor `time_step`, cannot fail,
 * and involves no other rank. After a failure no rank's field has changed, and the history begins again. */
YOKE_API yoke_status yoke_coupler_step(yoke_coupler *coupler, void *field, double time_step,
                                       yoke_advance *advance);
/* The same, with one array for each component. */
YOKE_API yoke_status yoke_coupler_step_components(yoke_coupler *coupler, void *const *components,
                                                  double time_step, yoke_advance *advance);
/* What the next step will be. It involves no other rank. */
YOKE_API yoke_step_kind yoke_coupler_peek(const yoke_coupler *coupler);
/* Forgets the history, as after a change that the model cannot foresee. It involves no other rank. */
YOKE_API void yoke_coupler_forget(yoke_coupler *coupler);

/* ---- Checkpoints. A failed restore leaves the coupler as it was. ---- */

/* The size of this rank's history and schedule, which never changes. It involves no other rank. */
YOKE_API int64_t yoke_coupler_state_bytes(const yoke_coupler *coupler);
/* Copies them into a buffer of at least that size. It involves no other rank. */
YOKE_API yoke_status yoke_coupler_save_state(const yoke_coupler *coupler, void *buffer, int64_t bytes);
/* The blocks' sizes, the components and what shapes the history must be as when it was saved. A rank without
 * cells does not read its buffer. */
YOKE_API yoke_status yoke_coupler_restore_state(yoke_coupler *coupler, const void *buffer, int64_t bytes);
/* The same with one file for all ranks, which rank 0 writes and reads. */
YOKE_API yoke_status yoke_coupler_save(yoke_coupler *coupler, const char *path);
YOKE_API yoke_status yoke_coupler_restore(yoke_coupler *coupler, const char *path);

#ifdef __cplusplus
}
#endif

#endif
