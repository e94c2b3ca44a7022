/* A model: its definition, the workers that run it, and the state of its current call. */
#ifndef YOKE_SRC_INFER_MODEL_H
#define YOKE_SRC_INFER_MODEL_H

#include "job.h"
#include "tasks.h"

#include <yoke/infer.h>

struct yoke_model {
    yoke_runtime *runtime;      /* NULL once that is destroyed */
    yoke_runtime *held_runtime; /* for Fortran's model, which has a copy of the pointer */
    struct runtime_tenant tenant;
    yoke_model_options options;
    yoke_model_definition definition;
    yoke_port ports[2 * YOKE_MAX_PORTS]; /* its signature's: the inputs, then the outputs */
    uint64_t fingerprint;                /* of the file, if there is one */
    const yoke_model_sizes *sizes;
    const struct teamwork *teamwork; /* NULL: cores never share a chunk */
    yoke_model_report report;

    uint32_t where;                        /* the kinds of worker that this rank gives it */
    int first_core;                        /* StarPU's id, or -1 */
    yoke_place places[STARPU_NMAXWORKERS]; /* by StarPU's id */
    bool is_open[STARPU_NMAXWORKERS];

    struct comm alone, *comm; /* that its calls involve */
    struct job job;
    struct tasks tasks;
    struct runtime_poller poller;

    /* What follows from the latest shapes. */
    bool is_laid_out;
    int64_t steps;
    yoke_shape shapes[2 * YOKE_MAX_PORTS]; /* of a sample, by port */
    uint64_t shapes_hash;
    int64_t cpu_max_samples, device_max_samples;

    /* The current call. */
    bool is_busy;
    yoke_array arrays[2 * YOKE_MAX_PORTS]; /* the caller's */
    struct samples samples;                /* the same, or copies in the ports' types */
    struct {
        void *data;
        int64_t bytes;
    } copies[2 * YOKE_MAX_PORTS];
};

static inline int port_count(const yoke_model *model)
{
    return model->definition.signature.input_count + model->definition.signature.output_count;
}

/* Gives a new model its definition, within a public call of the runtime's `comm`. */
typedef yoke_status model_maker(yoke_model *model, const void *source);
/* All that loading and creating have in common. */
yoke_status model_make(yoke_runtime *runtime, const yoke_model_options *options, model_maker *make,
                       const void *source, yoke_model **model);
/* Fails unless this thread can use the model, which may be NULL. */
yoke_status model_check_runtime(const yoke_model *model);
/* The kinds of worker that this rank can give a model. */
uint32_t model_available_where(const yoke_model *model);
/* A maker calls this once. It opens the workers, and owns the definition even if it fails. */
yoke_status model_adopt(yoke_model *model, const yoke_model_definition *definition);

/* These run between yoke_runtime_begin and _end. Close the places even after a failure. */
yoke_status places_open(yoke_model *model);
void places_close(yoke_model *model);

/* Sets `shapes` and what follows them, for the shapes of these arrays. */
yoke_status shapes_lay_out(yoke_model *model, const yoke_array *inputs, int64_t steps);
/* Checks a call's arrays, and sets `arrays` and `samples` to them. */
yoke_status shapes_accept(yoke_model *model, const yoke_array *inputs, const yoke_array *outputs);

/* Where an array's type is not its port's, these point `samples` to a copy, and copy the results back. Only
 * between yoke_runtime_begin and _end may they use all cores. */
yoke_status convert_inputs(yoke_model *model, bool on_all_cores);
yoke_status convert_outputs(yoke_model *model, bool on_all_cores);

#endif
