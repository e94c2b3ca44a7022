/* Makes a model of a definition, and destroys it. */
#include "model.h"

#include "codelets/floating_point.h"
#include "schedulers/hash.h"
#include "src/runtime/devices.h"

#include <math.h>
#include <stdlib.h>

uint32_t model_available_where(const yoke_model *model)
{
    /* A shared accelerator does best with one rank's large batches. */
    return runtime_where(model->runtime) & ~(model->options.local ? 0 : runtime_borrowed(model->runtime));
}

static yoke_status check_port(const yoke_model_definition *definition, const yoke_port *port, bool is_output)
{
    if ((unsigned)port->type > YOKE_INT64 || port->sample.rank < 0 || port->sample.rank >= YOKE_MAX_RANK)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: '%s' needs a yoke_type, and 0 to %d axes after the samples'",
                         definition->name, port->name, YOKE_MAX_RANK - 1);
    for (int axis = 0; axis < port->sample.rank; axis++) {
        const int64_t size = port->sample.size[axis];
        if (size < 1 && (size != YOKE_ANY_SIZE || (is_output && !definition->lay_out)))
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "%s: a sample of '%s' has the shape %s; a size must be positive, or "
                             "YOKE_ANY_SIZE, which in an output needs lay_out",
                             definition->name, port->name, yoke_shape_format(&port->sample).text);
    }
    return YOKE_OK;
}

static yoke_status copy_signature(yoke_model *model, const yoke_signature *signature)
{
    const int inputs = signature->input_count, outputs = signature->output_count;
    if (inputs < 1 || inputs > YOKE_MAX_PORTS || outputs < 1 || outputs > YOKE_MAX_PORTS ||
        !signature->inputs || !signature->outputs)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s has %d inputs and %d outputs, but needs 1 to %d of each",
                         model->definition.name, inputs, outputs, YOKE_MAX_PORTS);
    model->definition.signature = (yoke_signature){inputs, outputs, model->ports, model->ports + inputs};
    for (int i = 0; i < inputs + outputs; i++) {
        yoke_port *port = &model->ports[i];
        *port = i < inputs ? signature->inputs[i] : signature->outputs[i - inputs];
        if (!(port->name = strdup(port->name ? port->name : i < inputs ? "input" : "output")))
            return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a name");
        YOKE_TRY(check_port(&model->definition, port, i >= inputs));
    }
    return YOKE_OK;
}

static yoke_status check_same(struct comm *comm, uint64_t value, const char *otherwise)
{
    const double exact = (double)(value % (UINT64_C(1) << 53));
    double bounds[] = {exact, -exact};
    YOKE_TRY(comm_reduce(comm, bounds, 2, YOKE_MIN));
    return bounds[0] == -bounds[1] ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_INPUT, "%s", otherwise);
}

/* Otherwise a sample's result would depend on the rank that computed it. */
static yoke_status check_ranks_agree(const yoke_model *model)
{
    uint64_t hash = hash_word(model->fingerprint,
                              model->options.fix_alpha ? llround(ldexp(model->options.alpha, 53)) : -1);
    hash = hash_word(hash_word(hash, model->options.precision), model->options.heads);
    for (int port = 0; port < port_count(model); port++)
        hash = hash_word(hash_word(hash, model->ports[port].type), model->ports[port].sample.rank);
    return check_same(model->comm, hash_word(hash, model->definition.signature.input_count),
                      "the ranks have different models or options, so they cannot share samples: give all "
                      "the same, or set `local`");
}

static yoke_status join_job(yoke_model *model)
{
    struct member self = {0};
    int count;
    const yoke_worker *workers = yoke_runtime_workers(model->runtime, &count);
    for (const yoke_worker *worker = workers; worker < workers + count; worker++)
        if (model->definition.run[worker->device] &&
            (model_available_where(model) & device_where(worker->device))) {
            model->where |= device_where(worker->device);
            *(worker->device == YOKE_CPU ? &self.cores : &self.accelerators) += 1;
            self.emulated += worker->emulated;
        }
    YOKE_TRY(job_create(&model->job, model->comm, &model->tasks.engine, self,
                        model->options.fix_alpha ? model->options.alpha : NAN));
    if (model->job.members[model->comm->rank].cores == 0)
        model->where &= ~STARPU_CPU;
    model->report.workgroups = model->job.groups.servers;
    return check_ranks_agree(model);
}

yoke_status model_adopt(yoke_model *model, const yoke_model_definition *definition)
{
    model->definition = *definition;
    model->definition.signature = (yoke_signature){0};
    if (!(model->definition.name = strdup(definition->name ? definition->name : "the model")))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a name");
    YOKE_TRY(copy_signature(model, &definition->signature));
    YOKE_TRY(join_job(model));
    return places_open(model);
}

static yoke_status check_options(const yoke_model_options *options)
{
    if (options->fix_alpha && !(options->alpha >= 0 && options->alpha <= 1))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "alpha is the CPUs' share, from 0 to 1, and cannot be %g",
                         options->alpha);
    if ((unsigned)options->precision > YOKE_PRECISION_INT8)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%d is no yoke_precision", (int)options->precision);
    return YOKE_OK;
}

yoke_status model_check_runtime(const yoke_model *model)
{
    if (!model)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the model is NULL: it was not loaded, or loading failed");
    if (!model->runtime)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s has lost its runtime, which was destroyed",
                         model->definition.name);
    return runtime_check_thread(model->runtime);
}

/* Follows yoke_runtime_begin. */
static void leave_runtime(void *context)
{
    yoke_model *model = context;
    USE_DEFAULT_FLOATING_POINT();
    if (model->is_busy)
        yoke_model_wait(model);
    tasks_destroy(&model->tasks);
    places_close(model);
    if (model->definition.destroy)
        model->definition.destroy(model->definition.context);
    runtime_remove_tenant(&model->tenant);
    model->runtime = NULL;
    model->sizes = NULL;
}

static yoke_status set_up(yoke_model *model, yoke_runtime *runtime, const yoke_model_options *options)
{
    model->runtime = model->held_runtime = runtime_hold(runtime);
    model->tenant = (struct runtime_tenant){leave_runtime, .context = model};
    runtime_add_tenant(runtime, &model->tenant);
    model->options = options ? *options : (yoke_model_options){0};
    model->report = (yoke_model_report){.alpha = NAN, .cpu_kernels = "custom"};
    model->comm = runtime_comm(runtime);
    tasks_init(&model->tasks, model);
    YOKE_TRY(check_options(&model->options));
    YOKE_TRY(check_same(model->comm, model->options.local, "all ranks must set `local`, or none"));
    if (!model->options.local)
        return YOKE_OK;
    model->options.alpha = runtime_own_alpha(runtime, model->options.alpha);
    return comm_open(model->comm = &model->alone, NULL, false);
}

yoke_status model_make(yoke_runtime *runtime, const yoke_model_options *options, model_maker *make,
                       const void *source, yoke_model **made)
{
    *made = NULL;
    USE_DEFAULT_FLOATING_POINT();
    YOKE_TRY(yoke_runtime_begin(runtime));
    yoke_model *model = calloc(1, sizeof *model);
    yoke_status status =
        model ? set_up(model, runtime, options) : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a model");
    if (status == YOKE_OK)
        status = make(model, source);
    status = comm_finish(runtime_comm(runtime), status);
    if (status == YOKE_OK)
        *made = model;
    else
        yoke_model_destroy(model);
    yoke_runtime_end(runtime);
    return status;
}

static yoke_status take_definition(yoke_model *model, const void *source)
{
    const yoke_model_definition **definition = (const yoke_model_definition **)source;
    const yoke_model_definition *taken = *definition;
    *definition = NULL;
    return model_adopt(model, taken);
}

yoke_status yoke_model_create(yoke_runtime *runtime, const yoke_model_definition *definition,
                              const yoke_model_options *options, yoke_model **model)
{
    const yoke_status status = model_make(runtime, options, take_definition, &definition, model);
    if (definition && definition->destroy) /* no model came to own it */
        definition->destroy(definition->context);
    return status;
}

void yoke_model_destroy(yoke_model *model)
{
    if (!model)
        return;
    yoke_runtime *runtime = model->runtime;
    if (runtime) {
        if (yoke_runtime_begin(runtime) != YOKE_OK)
            return;
        leave_runtime(model);
        yoke_runtime_end(runtime);
    }
    job_destroy(&model->job);
    for (int port = 0; port < port_count(model); port++) {
        free((void *)model->ports[port].name);
        free(model->copies[port].data);
    }
    free((void *)model->definition.name);
    runtime_release(model->held_runtime);
    free(model);
}

const yoke_signature *yoke_model_get_signature(const yoke_model *model)
{
    return &model->definition.signature;
}

const yoke_model_sizes *yoke_model_get_sizes(const yoke_model *model)
{
    return model->sizes;
}

const yoke_model_report *yoke_model_get_report(const yoke_model *model)
{
    return &model->report;
}

const char *yoke_precision_name(yoke_precision precision)
{
    static const char *const names[] = {"full", "low", "tf32", "bfloat16", "int8"};
    return (unsigned)precision <= YOKE_PRECISION_INT8 ? names[precision] : "unknown";
}
