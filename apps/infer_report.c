/* What `yoke infer` prints. */
#include "infer.h"

#include <inttypes.h>
#include <math.h>

void print_infer_call(FILE *stream, const struct infer_job *job, double seconds)
{
    const yoke_model_report *report = yoke_model_get_report(job->model);
    fprintf(stream, "%9.4g s %10.1f samples/s   alpha %.3f  ", seconds, job->arrays.samples / seconds,
            report->alpha);
    for (int device = 0; device < YOKE_DEVICE_KINDS; device++)
        if (uses_device(job->runtime, device) || report->samples[device] > 0)
            fprintf(stream, " %s %" PRId64, yoke_device_name(device), report->samples[device]);
    if (job->ranks > 1)
        fprintf(stream, "   moved %" PRId64, report->moved_samples);
    fputc('\n', stream);
}

static bool is_finite_sample(const yoke_array *array, int64_t sample)
{
    const int64_t width = yoke_shape_count(&array->shape) / array->shape.size[0];
    bool finite = true;
    for (int64_t i = sample * width; i < (sample + 1) * width; i++)
        finite &= isfinite(yoke_array_value(array, i)) != 0;
    return finite;
}

static int64_t count_nonfinite_samples(const struct infer_job *job)
{
    const int outputs = yoke_model_get_signature(job->model)->output_count;
    int64_t count = 0;
    for (int64_t sample = 0; sample < job->arrays.outputs->shape.size[0]; sample++) {
        bool finite = true;
        for (int port = 0; port < outputs; port++)
            finite =
                finite && (!job->output_paths[port] || is_finite_sample(&job->arrays.outputs[port], sample));
        count += !finite;
    }
    return count;
}

static void print_energy(const yoke_energy *energy)
{
    printf("%-9s", "energy");
    for (int part = 0; part < YOKE_ENERGY_PARTS; part++) {
        printf("%s %s ", part ? "," : "", yoke_energy_part_name(part));
        if (isnan(energy->joules[part]))
            printf("not available%s", energy->too_short[part] ? " (too short: use more --repeat)" : "");
        else
            printf("%.3g J", energy->joules[part]);
    }
    putchar('\n');
}

static void print_text(const struct infer_job *job, double seconds)
{
    fputs("wrote", stdout);
    for (int port = 0; port < yoke_model_get_signature(job->model)->output_count; port++) {
        yoke_shape shape = job->arrays.outputs[port].shape;
        shape.size[0] = job->arrays.samples;
        if (job->output_paths[port])
            printf(" %s %s", job->output_paths[port], yoke_shape_format(&shape).text);
    }
    printf(" under %s", yoke_runtime_scheduler(job->runtime));
    if (job->ranks > 1)
        printf(" on %d ranks", job->ranks);
    printf("\n%-9s", job->repeat > 1 ? "median" : "took");
    print_infer_call(stdout, job, seconds);
    print_energy(&job->energy);
    if (job->precision == YOKE_PRECISION_FULL)
        return;
    printf("%-9s", "precision");
    for (int device = 0; device < YOKE_DEVICE_KINDS; device++)
        if (uses_device(job->runtime, device))
            printf(" %s %s", yoke_device_name(device),
                   yoke_precision_name(yoke_model_get_report(job->model)->precision[device]));
    putchar('\n');
}

static yoke_status print_report(const struct infer_job *job, double seconds, int64_t nonfinite)
{
    const yoke_model_report *report = yoke_model_get_report(job->model);
    json_t *precision = json_object(), *energy = json_object();
    for (int device = 0; device < YOKE_DEVICE_KINDS; device++)
        json_object_set_new(precision, yoke_device_name(device),
                            uses_device(job->runtime, device)
                                ? json_string(yoke_precision_name(report->precision[device]))
                                : json_null());
    for (int part = 0; part < YOKE_ENERGY_PARTS; part++)
        json_object_set_new(energy, yoke_energy_part_name(part), json_finite(job->energy.joules[part]));
    return print_json(json_pack("{sf sf so so sI ss si si sI so so}", "seconds", seconds, "load_seconds",
                                job->load_seconds, "alpha", json_finite(report->alpha), "samples",
                                json_per_device(report->samples), "nonfinite_samples", (json_int_t)nonfinite,
                                "cpu_kernels", report->cpu_kernels, "ranks", job->ranks, "workgroups",
                                report->workgroups, "moved_samples", (json_int_t)report->moved_samples,
                                "precision", precision, "energy_joules", energy),
                      job->runtime);
}

yoke_status report_infer_job(struct infer_job *job)
{
    double nonfinite = (double)count_nonfinite_samples(job);
    YOKE_TRY(yoke_runtime_sum(job->runtime, &nonfinite, 1));
    if (job->rank != 0)
        return YOKE_OK;
    if (nonfinite > 0)
        fprintf(stderr, "yoke: NaN or infinity in the output of %.0f of the samples; check %s\n", nonfinite,
                job->arrays.input_paths[0]);
    if (uses_device(job->runtime, YOKE_CUDA) && yoke_model_get_report(job->model)->workgroups == 0 &&
        !yoke_model_get_sizes(job->model))
        fputs("yoke: the GPU was left idle: set YOKE_ONNXRUNTIME to a CUDA build of ONNX Runtime\n", stderr);
    const double seconds = median(job->call_seconds, job->repeat);
    if (job->settings.json)
        return print_report(job, seconds, (int64_t)nonfinite);
    print_text(job, seconds);
    return YOKE_OK;
}
