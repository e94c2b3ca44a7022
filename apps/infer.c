/* `yoke infer`: runs a model on the samples of .npy files, on all ranks. */
#include "infer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_STEPS 2

/* parse_choice counts from 1. */
static const char *precision_choice(int choice)
{
    return choice - 1 <= YOKE_PRECISION_INT8 ? yoke_precision_name(choice - 1) : NULL;
}

static yoke_status parse(const struct command *command, int argc, char **argv, struct infer_job *job)
{
    const char *precision = "full";
    const struct command_option options[] = {
        {"output", 'o', "[NAME=]OUT.npy", "where to write an output; once for each",
         .text = job->output_words, .repeats = YOKE_MAX_PORTS},
        {"steps", 0, "N", "frames that a transformer forecasts (default: 2)", .integer = &job->steps,
         .min = 1, .max = YOKE_MAX_STEPS},
        {"heads", 0, "H", "attention heads, if the model's metadata does not give them",
         .integer = &job->heads, .min = 1, .max = 1 << 20},
        {"precision", 0, "P", "full (the default), low, tf32, bfloat16 or int8, where a device has it",
         .text = &precision},
        {"repeat", 0, "N", "call the model N times, as a simulation would, and time each call",
         .integer = &job->repeat, .min = 1, .max = 1e7},
        {0}};
    char **operands;
    YOKE_TRY(parse_operand_list(command, argc, argv,
                                (const struct command_option *[]){options, job->settings.options, NULL}, 2,
                                &operands));
    job->model_path = operands[0];
    job->input_words = (const char *const *)operands + 1;
    if (!job->output_words[0])
        return YOKE_FAIL(YOKE_ERROR_INPUT, "name the output file with -o OUT.npy");
    int choice;
    YOKE_TRY(parse_choice("precision", precision, precision_choice, &choice));
    job->precision = choice - 1;
    return YOKE_OK;
}

static void draw_progress(void *context, int64_t done, int64_t samples)
{
    (void)context;
    show_progress("inferring", done, samples);
}

static yoke_status load_model(struct infer_job *job)
{
    const yoke_model_options options = {.heads = job->heads,
                                        .fix_alpha = !isnan(job->settings.alpha),
                                        .alpha = job->settings.alpha,
                                        .precision = job->precision,
                                        .progress =
                                            job->rank == 0 && isatty(STDERR_FILENO) ? draw_progress : NULL};
    const double start = clock_seconds();
    YOKE_TRY(yoke_model_load(job->runtime, job->model_path, &options, &job->model));
    job->load_seconds = clock_seconds() - start;
    return YOKE_OK;
}

static int output_count(const struct infer_job *job)
{
    return yoke_model_get_signature(job->model)->output_count;
}

static yoke_status check_output_files(const struct infer_job *job)
{
    const struct path weights = format_path("%s.data", job->model_path); /* where PyTorch puts them */
    const char *inputs[YOKE_MAX_PORTS + 3] = {job->model_path, weights.text},
                                        *outputs[YOKE_MAX_PORTS + 1] = {0};
    for (int port = 0; job->arrays.input_paths[port]; port++)
        inputs[port + 2] = job->arrays.input_paths[port];
    for (int port = 0, count = 0; port < output_count(job); port++)
        if (job->output_paths[port])
            YOKE_TRY(check_output(outputs[count++] = job->output_paths[port], inputs));
    return check_outputs_differ(outputs);
}

static yoke_status prepare_arrays(struct infer_job *job)
{
    YOKE_TRY(match_output_files(job->model, job->output_words, job->output_paths));
    YOKE_TRY(read_model_inputs(job->runtime, job->model, job->input_words, &job->arrays));
    if (job->rank == 0)
        YOKE_TRY(check_output_files(job));
    YOKE_TRY(create_model_outputs(job->model, &job->arrays, job->steps ? job->steps : DEFAULT_STEPS,
                                  job->arrays.outputs));
    const yoke_shape *shape = &job->arrays.outputs->shape;
    if (job->steps && (shape->rank < 2 || shape->size[1] != job->steps))
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s decides the shape of its output, which does not have %" PRId64
                         " steps; leave out --steps",
                         job->model_path, job->steps);
    job->call_seconds = calloc(job->repeat, sizeof *job->call_seconds);
    return job->call_seconds ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the timings");
}

static yoke_status check_ranks_have_one_job(const struct infer_job *job)
{
    json_int_t written = 0;
    for (int port = 0; port < output_count(job); port++)
        written = 2 * written + (job->output_paths[port] != NULL);
    json_auto_t *settings = json_pack("{sI sI sI}", "samples", (json_int_t)job->arrays.samples, "repeat",
                                      (json_int_t)job->repeat, "output", written);
    return check_ranks_match(job->runtime, settings);
}

/* One reading covers all calls but a first that warms up, so short calls add up and none waits for a counter.
 */
static yoke_status call_model(struct infer_job *job)
{
    const int64_t first_metered = job->repeat > 1;
    YOKE_TRY(yoke_meter_create(job->runtime, &job->meter));
    for (int64_t call = 0; call < job->repeat; call++) {
        if (call == first_metered)
            YOKE_TRY(yoke_meter_start(job->meter));
        const double start = clock_seconds();
        YOKE_TRY(yoke_model_run(job->model, job->arrays.inputs, job->arrays.outputs));
        job->call_seconds[call] = clock_seconds() - start;
        if (job->repeat > 1 && !job->settings.json && job->rank == 0) {
            fprintf(stderr, "call %-4" PRId64, call + 1);
            print_infer_call(stderr, job, job->call_seconds[call]);
        }
    }
    YOKE_TRY(yoke_meter_read(job->meter, &job->energy));
    for (int part = 0; part < YOKE_ENERGY_PARTS; part++)
        job->energy.joules[part] /= (double)(job->repeat - first_metered);
    return YOKE_OK;
}

static yoke_status write_outputs(const struct infer_job *job)
{
    for (int port = 0; port < output_count(job); port++) {
        if (!job->output_paths[port])
            continue;
        yoke_output *output = NULL;
        YOKE_TRY(yoke_runtime_agree(
            job->runtime, job->rank == 0 ? yoke_output_open(job->output_paths[port], &output) : YOKE_OK));
        YOKE_TRY(yoke_array_commit_rows(job->runtime, &job->arrays.outputs[port], output));
    }
    return YOKE_OK;
}

static yoke_status run_job(struct infer_job *job)
{
    YOKE_TRY(run_settings_start(&job->settings, &job->runtime));
    job->rank = yoke_runtime_rank(job->runtime, &job->ranks);
    YOKE_TRY(load_model(job));
    YOKE_TRY(yoke_runtime_agree(job->runtime, prepare_arrays(job)));
    YOKE_TRY(check_ranks_have_one_job(job));
    YOKE_TRY(call_model(job));
    YOKE_TRY(write_outputs(job));
    return report_infer_job(job);
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct infer_job job = {.repeat = 1, .rank = yoke_launcher_rank(NULL)};
    run_settings_init(&job.settings);
    job.settings.join_launcher = true;
    yoke_status status = parse(command, argc, argv, &job);
    if (status == YOKE_OK)
        status = run_job(&job);
    free(job.call_seconds);
    free_model_arrays(&job.arrays);
    yoke_meter_destroy(job.meter);
    yoke_model_destroy(job.model);
    if (status != YOKE_OK && !job.runtime && job.rank != 0) /* the ranks never met, and rank 0 says why */
        yoke_error_set("%s", "");
    return run_settings_stop_ranks(job.runtime, status);
}

const struct command infer_command = {
    .name = "infer",
    .operands = "MODEL [NAME=]IN.npy... -o [NAME=]OUT.npy...",
    .summary = "Run a transformer (.safetensors) or any model (.onnx) on each sample of an array.",
    .example = "yoke infer model.safetensors cubes.npy -o forecast.npy --steps 2",
    .run = run,
};
