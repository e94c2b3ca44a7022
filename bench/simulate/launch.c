/* Runs programs on simulated machines, each in a process of its own, and reads their results. */
#include "bench/simulate/launch.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TILE = 960 };

static bool shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

static bool shell(const char *format, ...)
{
    char command[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    return system(command) == 0;
}

/* The models move no data, so the links need only exist. */
static void print_platform(FILE *file, struct platform platform)
{
    fputs("<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>\n<platform "
          "version='4.1'>\n"
          "<zone id='AS0' routing='Floyd'>\n<host id='MAIN' speed='1f'/>\n<host id='RAM' speed='1f'/>\n",
          file);
    for (int core = 0; core < platform.cores; core++)
        fprintf(file, "<host id='CPU%d' speed='1Gf'/>\n", core);
    for (int gpu = 0; gpu < platform.gpus; gpu++)
        fprintf(file,
                "<host id='CUDA%d' speed='1Gf'><prop id='model' value='GPU'/><prop id='memsize' "
                "value='%ld'/></host>\n"
                "<link id='bus%d' bandwidth='10GBps' latency='10us'/>\n",
                gpu, 1L << 34, gpu);
    for (int gpu = 0; gpu < platform.gpus; gpu++)
        for (int peer = -1; peer < gpu; peer++) {
            fprintf(file, peer < 0 ? "<route src='CUDA%d' dst='RAM'>" : "<route src='CUDA%d' dst='CUDA%d'>",
                    gpu, peer);
            fprintf(file, "<link_ctn id='bus%d'/></route>\n", gpu);
        }
    fputs("</zone>\n</platform>\n", file);
}

/* StarPU writes into its model folder, so runs get a copy. A plain machine borrows a recorded one's bus. */
static bool prepare_platform(struct platform platform)
{
    if (access("models", F_OK) != 0 &&
        !shell("cp -R '" YOKE_STARPU_PREFIX "/share/starpu/perfmodels/sampling' models && cd models/bus && "
               "for kind in affinity bandwidth config latency; do cp sirocco.$kind plain.$kind; done"))
        return false;
    if (platform.recorded)
        return true;
    FILE *file = fopen("models/bus/plain.platform.v4.xml", "w");
    if (file)
        print_platform(file, platform);
    return file && fclose(file) == 0;
}

/* Returns the program's output to be closed, or NULL. Each GPU's driver takes one of the platform's cores. */
static FILE *launch(struct run run, const char *program, const char *arguments)
{
    if (!run.is_warm)
        unlink("learned");
    unlink("report");
    const bool is_ours = strncmp(run.policy, "hybrid-", 7) == 0;
    if (prepare_platform(run.platform) &&
        shell("env -i STARPU_PERF_MODEL_DIR=models STARPU_HOME=. STARPU_HOSTNAME=%s STARPU_SCHED=%s %s "
              "STARPU_SCHED_LIB=\"$YOKE_BUILD_DIR/.libs/libyoke-sched.so\" YOKE_SCHED_STATE=learned "
              "YOKE_SCHED_REPORT=report PATH=\"$PATH\" timeout 300 \"$YOKE_BUILD_DIR/%s\" %s >output "
              "2>errors && "
              "! grep -qi 'deadlock\\|was not found' errors",
              run.platform.recorded ? run.platform.recorded : "plain", run.policy,
              run.environment ? run.environment : "", program, arguments) &&
        (access("report", F_OK) == 0) == is_ours)
        return fopen("output", "r");
    shell("echo '%s %s failed under %s:' >&2; tail -n 20 errors >&2", program, arguments, run.policy);
    return NULL;
}

static int settled_probes(void)
{
    static const char phrase[] = "search settled after ";
    int probes = -1;
    FILE *report = fopen("report", "r");
    for (char line[512]; report && fgets(line, sizeof line, report);)
        if (strstr(line, phrase))
            probes = (int)strtol(strstr(line, phrase) + strlen(phrase), NULL, 10);
    if (report)
        fclose(report);
    return probes;
}

struct calls run_model(struct run run, const char *format, ...)
{
    char arguments[512], line[256] = "";
    va_list list;
    va_start(list, format);
    vsnprintf(arguments, sizeof arguments, format, list);
    va_end(list);

    FILE *output = launch(run, "bench/simulate/model", arguments);
    struct calls calls = {.probes = settled_probes()};
    int count = 0;
    while (output && fgets(line, sizeof line, output))
        if (strncmp(line, "call ", 5) == 0 && count < MAX_CALLS) {
            char *rest;
            calls.seconds[++count] = strtod(line + 5, &rest);
            calls.alpha[count] = strtod(rest, NULL);
        }
    if (output)
        fclose(output);
    for (int call = strcmp(line, "end\n") == 0 ? count + 1 : 0; call <= MAX_CALLS; call++)
        calls.seconds[call] = calls.alpha[call] = NAN;
    return calls;
}

bool have_examples(void)
{
    return shell(
        "test -x \"$YOKE_BUILD_DIR/starpu-programs/cholesky\" -a -x \"$YOKE_BUILD_DIR/starpu-programs/lu\"");
}

double run_example(struct run run, const char *example, int tiles)
{
    char program[64], arguments[64];
    snprintf(program, sizeof program, "starpu-programs/%s", example);
    snprintf(arguments, sizeof arguments, "-size %d -nblocks %d", tiles * TILE, tiles);
    FILE *output = launch(run, program, arguments);
    double gigaflops = NAN;
    for (char line[256]; output && fgets(line, sizeof line, output);)
        if (line[0] != '#' && strrchr(line, '\t')) /* the size, the time and the rate */
            gigaflops = strtod(strrchr(line, '\t'), NULL);
    if (output)
        fclose(output);
    return gigaflops;
}
