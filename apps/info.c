/* `yoke info`: the workers, the policy and the plugin that a run would use. */
#include "shared.h"

static json_t *describe(const yoke_runtime *runtime)
{
    int count;
    const yoke_worker *workers = yoke_runtime_workers(runtime, &count);
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{ss ss sb}", "device", yoke_device_name(workers[i].device),
                                              "name", workers[i].name, "emulated", workers[i].emulated));
    return json_pack("{ss so ss}", "version", yoke_version(), "workers", list, "sched_lib", yoke_sched_lib());
}

static void print_text(const yoke_runtime *runtime)
{
    printf("Yoke %s\nscheduler  %s\nplugin     %s\n", yoke_version(), yoke_runtime_scheduler(runtime),
           yoke_sched_lib());
    int count, cores = 0;
    const yoke_worker *workers = yoke_runtime_workers(runtime, &count);
    for (int i = 0; i < count; i++)
        cores += workers[i].device == YOKE_CPU;
    printf("cpu        %d worker%s\n", cores, cores == 1 ? "" : "s");
    for (int i = 0; i < count; i++)
        if (workers[i].device != YOKE_CPU)
            printf("%-10s %s%s\n", yoke_device_name(workers[i].device), workers[i].name,
                   workers[i].emulated ? ", which runs on the CPU" : "");
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct run_settings settings;
    run_settings_init(&settings);
    YOKE_TRY(parse_arguments(command, argc, argv, (const struct command_option *[]){settings.options, NULL},
                             NULL, 0));
    yoke_runtime *runtime;
    YOKE_TRY(run_settings_start(&settings, &runtime));
    yoke_status status = YOKE_OK;
    if (settings.json)
        status = print_json(describe(runtime), runtime);
    else
        print_text(runtime);
    return run_settings_stop(runtime, status);
}

const struct command info_command = {
    .name = "info",
    .operands = "",
    .summary = "List the workers, the policy and the plugin that a run would use.",
    .example = "yoke info --devices cpu,opencl",
    .run = run,
};
