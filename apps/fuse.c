/* `yoke fuse`: plans a gradient exchange from a table of layers, and compares it with the usual rules. */
#include "shared.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NAME, SECONDS, BYTES, COLUMNS };
static const yoke_column columns[COLUMNS] = {
    {"name", YOKE_COLUMN_TEXT}, {"seconds", YOKE_COLUMN_NUMBER}, {"bytes", YOKE_COLUMN_NUMBER}};

struct job {
    const char *path, *lp_path, *method;
    bool json;
    yoke_fusion_problem problem;
    yoke_fusion_options options;

    yoke_table *table;
    yoke_fusion_layer *layers;
    bool *send;
    double *end_seconds;
    yoke_fusion_result plan, baselines[YOKE_FUSION_METHOD_COUNT];
};

static yoke_status choose_method(struct job *job)
{
    for (int method = YOKE_FUSION_BEST; method <= YOKE_FUSION_RECURRENCE; method++)
        if (strcmp(job->method, yoke_fusion_method_name(method)) == 0) {
            job->options.method = method;
            return YOKE_OK;
        }
    return YOKE_FAIL(YOKE_ERROR_INPUT, "--method takes best, glpk or recurrence, not '%s'", job->method);
}

static yoke_status parse(const struct command *command, int argc, char **argv, struct job *job)
{
    *job = (struct job){.method = "best", .problem = {.bytes_per_second = NAN, .latency_seconds = NAN}};
    const struct command_option options[] = {
        {"bandwidth", 0, "BYTES_PER_S", "the link's bandwidth; 10 Gb/s is 1.25e9 (required)",
         .real = &job->problem.bytes_per_second},
        {"latency", 0, "S", "the fixed cost of a message (required)", .real = &job->problem.latency_seconds},
        {"extra", 0, "EX", "0.1: transfers take 10 % longer (default: 0)", .real = &job->problem.extra},
        {"buffer", 0, "BYTES", "the most that may be held back (default: no limit)",
         .real = &job->problem.buffer_bytes},
        {"method", 0, "NAME", "glpk or recurrence (default: by the number of layers)", .text = &job->method},
        {"lp", 0, "FILE", "write the programme in the CPLEX LP format", .text = &job->lp_path},
        {"threshold", 0, "BYTES", "for that baseline (default: the buffer, or one latency's worth)",
         .real = &job->options.threshold_bytes},
        {"cycle", 0, "S", "for that baseline (default: 0.001)", .real = &job->options.cycle_seconds},
        {"bucket", 0, "BYTES", "for that baseline (default: 25 MiB)", .real = &job->options.bucket_bytes},
        json_option(&job->json),
        {0}};
    YOKE_TRY(parse_arguments(command, argc, argv, (const struct command_option *[]){options, NULL},
                             &job->path, 1));
    if (isnan(job->problem.bytes_per_second) || isnan(job->problem.latency_seconds))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "give --bandwidth and --latency, as in: %s", command->example);
    return choose_method(job);
}

/* Spreadsheets often end with a row of sums, perhaps rounded, which is no layer. */
static bool ends_with_totals(const yoke_table *table)
{
    const int64_t last = yoke_table_rows(table) - 1;
    const char *name = yoke_table_text(table, last, NAME);
    if (last < 1 || (!strcasestr(name, "total") && strncasecmp(name, "sum", 3) != 0))
        return false;
    for (int column = SECONDS; column <= BYTES; column++) {
        double sum = 0;
        for (int64_t row = 0; row < last; row++)
            sum += yoke_table_number(table, row, column);
        if (fabs(yoke_table_number(table, last, column) - sum) > 0.01 * sum)
            return false;
    }
    return true;
}

static yoke_status read_layers(struct job *job)
{
    YOKE_TRY(yoke_table_read(job->path, columns, COLUMNS, &job->table));
    int64_t count = yoke_table_rows(job->table);
    if (ends_with_totals(job->table))
        fprintf(stderr, "yoke: %s:%" PRId64 ": left out, as it holds the sums of the rows above\n", job->path,
                yoke_table_line(job->table, --count));
    job->layers = calloc(count, sizeof *job->layers);
    job->send = calloc(count, sizeof *job->send);
    job->end_seconds = calloc(count, sizeof *job->end_seconds);
    if (!job->layers || !job->send || !job->end_seconds)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: out of memory", job->path);
    double now = 0;
    for (int64_t row = 0; row < count; row++) {
        for (int column = SECONDS; column <= BYTES; column++)
            if (yoke_table_number(job->table, row, column) < 0)
                return YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%" PRId64 ": '%s' in column '%s' is negative",
                                 job->path, yoke_table_line(job->table, row),
                                 yoke_table_text(job->table, row, column), columns[column].name);
        now += yoke_table_number(job->table, row, SECONDS);
        job->layers[row] = (yoke_fusion_layer){now, yoke_table_number(job->table, row, BYTES),
                                               yoke_table_text(job->table, row, NAME)};
    }
    job->problem.layers = job->layers;
    job->problem.count = count;
    return YOKE_OK;
}

static yoke_status write_lp(const struct job *job)
{
    yoke_output *output;
    YOKE_TRY(yoke_output_open(job->lp_path, &output));
    const yoke_status status = yoke_fusion_write_lp(&job->problem, yoke_output_stream(output));
    if (status == YOKE_OK)
        return yoke_output_commit(output);
    yoke_output_discard(output);
    return status;
}

static yoke_status make_plans(struct job *job)
{
    yoke_fusion_options baseline = job->options;
    for (baseline.method = YOKE_FUSION_PER_LAYER; baseline.method < YOKE_FUSION_METHOD_COUNT;
         baseline.method++)
        YOKE_TRY(yoke_fusion_plan(&job->problem, &baseline, job->send, &job->baselines[baseline.method]));
    YOKE_TRY(yoke_fusion_plan(&job->problem, &job->options, job->send, &job->plan));
    return yoke_fusion_predict(&job->problem, job->send, &job->plan.finish_seconds, job->end_seconds);
}

static double backward_seconds(const struct job *job)
{
    return job->layers[job->problem.count - 1].ready_seconds;
}

static json_t *describe(const struct job *job)
{
    json_t *names = json_array(), *send = json_array(), *baselines = json_object();
    for (int64_t i = 0; i < job->problem.count; i++) {
        json_array_append_new(names, json_string(job->layers[i].name));
        json_array_append_new(send, json_integer(job->send[i]));
    }
    for (int method = YOKE_FUSION_PER_LAYER; method < YOKE_FUSION_METHOD_COUNT; method++)
        json_object_set_new(baselines, yoke_fusion_method_name(method),
                            json_pack("{sf sI}", "finish_seconds", job->baselines[method].finish_seconds,
                                      "messages", (json_int_t)job->baselines[method].messages));
    return json_pack("{sf so so sI ss sf so}", "finish_seconds", job->plan.finish_seconds, "send", send,
                     "names", names, "messages", (json_int_t)job->plan.messages, "method",
                     yoke_fusion_method_name(job->plan.method), "backward_seconds", backward_seconds(job),
                     "baselines", baselines);
}

static void print_messages(const struct job *job)
{
    printf("%7s %14s %12s %12s  %s\n", "message", "bytes", "ready (ms)", "ends (ms)", "layers");
    double bytes = 0;
    for (int64_t i = 0, first = 0, number = 0; i < job->problem.count; i++) {
        const yoke_fusion_layer *layer = &job->layers[i];
        bytes += layer->bytes;
        if (!job->send[i])
            continue;
        printf("%7" PRId64 " %14.0f %12.6g %12.6g  %s", ++number, bytes, 1e3 * layer->ready_seconds,
               1e3 * job->end_seconds[i], job->layers[first].name);
        if (i > first)
            printf(" .. %s (%" PRId64 ")", layer->name, i - first + 1);
        putchar('\n');
        first = i + 1;
        bytes = 0;
    }
}

static void print_comparison(const struct job *job, const char *label, const yoke_fusion_result *result)
{
    const double best = job->plan.finish_seconds;
    printf("%-12s %8" PRId64 " %12.6g %12.6g %8.3f\n", label, result->messages, 1e3 * result->finish_seconds,
           1e3 * (result->finish_seconds - backward_seconds(job)),
           best > 0 ? result->finish_seconds / best : 1);
}

static void print_text(const struct job *job)
{
    printf("%" PRId64 " layers, planned by %s\n\n", job->problem.count,
           yoke_fusion_method_name(job->plan.method));
    print_messages(job);
    printf("\n%-12s %8s %12s %12s %8s\n", "", "messages", "finish (ms)", "exposed (ms)", "ratio");
    print_comparison(job, "this plan", &job->plan);
    for (int method = YOKE_FUSION_PER_LAYER; method < YOKE_FUSION_METHOD_COUNT; method++)
        print_comparison(job, yoke_fusion_method_name(method), &job->baselines[method]);
}

static yoke_status fuse(struct job *job)
{
    YOKE_TRY(read_layers(job));
    if (job->lp_path)
        YOKE_TRY(write_lp(job));
    YOKE_TRY(make_plans(job));
    if (job->json)
        return print_json(describe(job), NULL);
    print_text(job);
    return YOKE_OK;
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct job job;
    YOKE_TRY(parse(command, argc, argv, &job));
    const yoke_status status = yoke_launcher_rank(NULL) == 0 ? fuse(&job) : YOKE_OK;
    yoke_table_free(job.table);
    free(job.layers);
    free(job.send);
    free(job.end_seconds);
    return status;
}

const struct command fuse_command = {
    .name = "fuse",
    .operands = "LAYERS.csv",
    .summary = "Plan which gradients to send together, from a table with the columns name,seconds,bytes.",
    .example = "yoke fuse examples/layers.csv --bandwidth 1.25e9 --latency 2e-4",
    .run = run,
};
