/* Prints the simulated comparisons and plots time against the CPU share: `compare PLOT.svg`. */
#include "bench/simulate/plot.h"
#include "bench/simulate/studies.h"

#include <math.h>
#include <stdio.h>

enum { SWEEP_STEPS = 40, EVENT_CALL = 5 };

static struct panel panels[PAPER_MACHINES + SHARED_MEMORIES];
static bool has_failed;

static double checked(double value)
{
    has_failed |= isnan(value);
    return value;
}

struct stock_inference {
    const char *policy;
    int chunk;
    double seconds;
};

/* With exact models these policies do the same in every call, so one is enough. */
static struct stock_inference best_stock_inference(struct platform platform, const char *options)
{
    static const char *const policies[] = {"dmda", "eager"};
    struct stock_inference best = {.seconds = INFINITY};
    for (int policy = 0; policy < 2; policy++)
        for (int chunk = policy ? 64 : 32; chunk <= 4096; chunk *= 2) {
            const struct run run = {platform, .policy = policies[policy]};
            const double seconds =
                checked(run_model(run, "inference chunk=%d %s", chunk, options).seconds[1]);
            if (seconds < best.seconds)
                best = (struct stock_inference){policies[policy], chunk, seconds};
        }
    return best;
}

static void compare_inference(void)
{
    printf("\nInference, %d samples a call. Times are multiples of the ideal.\n"
           "%5s %4s %8s | %6s %6s %6s | %-17s | %6s %6s %6s | %5s %5s\n",
           INFERENCE_SAMPLES, "cores", "GPUs", "ideal s", "call 1", "call 2", "call 3", "best stock, chunk",
           "alpha", "ideal", "paper", "gain", "paper");
    for (int i = 0; i < PAPER_MACHINES; i++) {
        const struct paper_machine paper = paper_machines[i];
        const struct run run = {paper_platform(paper), .policy = "hybrid-alpha"};
        const struct ideal ideal = ideal_inference(run.platform, INFERENCE_SAMPLES, 1);
        const struct calls ours = run_model(run, "inference calls=3");
        const struct stock_inference stock = best_stock_inference(run.platform, "");
        panels[i] = (struct panel){.sweep = run_model(run, "inference sweep=%d", SWEEP_STEPS),
                                   .points = SWEEP_STEPS + 1,
                                   .learned_alpha = ours.alpha[3],
                                   .learned_seconds = checked(ours.seconds[3]),
                                   .paper_alpha = paper.alpha};
        snprintf(panels[i].title, sizeof panels[i].title, "Inference: %d cores, %d GPU%s", run.platform.cores,
                 paper.gpus, paper.gpus > 1 ? "s" : "");
        printf("%5d %4d %8.3f | %6.3f %6.3f %6.3f | %5.3f %-6s %4d | %6.3f %6.3f %6.2f | %5.2f %5.2f\n",
               run.platform.cores, paper.gpus, ideal.seconds, ours.seconds[1] / ideal.seconds,
               ours.seconds[2] / ideal.seconds, ours.seconds[3] / ideal.seconds,
               stock.seconds / ideal.seconds, stock.policy, stock.chunk, ours.alpha[3], ideal.alpha,
               paper.alpha, checked(panels[i].sweep.seconds[1]) / ours.seconds[3], paper.speed_up);
    }
}

static void compare_disturbances(void)
{
    static const struct {
        const char *name, *option;
        double slowdown;
    } events[] = {{"GPU slows to half speed", "slow", 2},
                  {"a GPU task takes 100x", "spike", 1},
                  {"a CPU task takes 100x", "core_spike", 1}};
    const struct run run = {paper_platform(paper_machines[1]), .policy = "hybrid-alpha"};
    printf("\nDisturbances on %d cores and a GPU. Times are multiples of the new ideal.\n%-24s | %9s %6s %6s "
           "%6s | %s\n",
           run.platform.cores, "event", "that call", "+1", "+2", "+3", "best stock, told the new speed");
    for (int i = 0; i < 3; i++) {
        const double ideal = ideal_inference(run.platform, INFERENCE_SAMPLES, events[i].slowdown).seconds;
        const struct calls ours =
            run_model(run, "inference calls=%d %s=%d", EVENT_CALL + 3, events[i].option, EVENT_CALL);
        const struct stock_inference stock =
            best_stock_inference(run.platform, events[i].slowdown > 1 ? "slow=1" : "");
        const double *after = &ours.seconds[EVENT_CALL];
        printf("%-24s | %9.3f %6.3f %6.3f %6.3f | %5.3f %s\n", events[i].name, checked(after[0]) / ideal,
               after[1] / ideal, after[2] / ideal, after[3] / ideal, stock.seconds / ideal, stock.policy);
    }
}

static void compare_examples(void)
{
    static const struct {
        const char *example, *machine;
        int tiles;
    } cases[] = {{"cholesky", "mirage", 12},  {"cholesky", "mirage", 20},  {"cholesky", "mirage", 32},
                 {"cholesky", "sirocco", 12}, {"cholesky", "sirocco", 20}, {"cholesky", "sirocco", 32},
                 {"cholesky", "attila", 16},  {"cholesky", "idgraf", 20},  {"lu", "mirage", 12},
                 {"lu", "mirage", 20},        {"lu", "sirocco", 12},       {"lu", "sirocco", 20},
                 {"lu", "attila", 16},        {"lu", "idgraf", 16}};
    printf("\nStarPU's own examples, unmodified, on its recorded machines, in GFLOP/s.\n"
           "%-8s %-8s %5s | %6s | %-24s | %-13s | %s\n",
           "example", "machine", "tiles", "lws", "best stock, calibrated", "ours, cold", "second run");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *example = cases[i].example;
        const struct platform platform = {.recorded = cases[i].machine};
        const int tiles = cases[i].tiles;
        const double lws = run_example((struct run){platform, .policy = "lws"}, example, tiles);
        const struct stock_result stock = best_stock_example(cases[i].machine, example, tiles);
        const double cold = run_example((struct run){platform, .policy = "hybrid-alpha"}, example, tiles);
        const double warm =
            run_example((struct run){platform, "hybrid-alpha", .is_warm = true}, example, tiles);
        printf("%-8s %-8s %5d | %6.0f | %6.0f %-17s | %6.0f %5.3fx | %6.0f %5.3fx\n", example,
               cases[i].machine, tiles, checked(lws), stock.gigaflops, stock.policy, cold,
               checked(cold / stock.gigaflops), warm, checked(warm / stock.gigaflops));
    }
}

/* The mean over the last hundred iterations, by when a search has ended. */
static double late_seconds(const char *policy, const char *options, int chunk)
{
    const struct calls calls =
        run_model((struct run){spmv_platform, .policy = policy}, "spmv calls=%d chunk=%d %s noise=0.05",
                  SPMV_ITERATIONS, chunk, options);
    double sum = 0;
    for (int call = SPMV_ITERATIONS - 99; call <= SPMV_ITERATIONS; call++)
        sum += calls.seconds[call];
    return checked(sum / 100);
}

static void compare_shared_memory(void)
{
    printf("\nSpMV on CPUs and a GPU that share memory, with 5 %% noise.\n"
           "%-16s | %-21s | %-30s | %s\n%-16s | %5s %7s %7s | %5s %6s %8s %8s | %6s %6s %8s %6s %6s\n",
           "", "sweep, without noise", "Tabu search; its time vs sweep", "mean ms an iteration", "machine",
           "alpha", "vs CPU", "vs GPU", "alpha", "probes", "noisy", "clean", "tabu", "alpha", "untagged",
           "dmda", "lws");
    for (int i = 0; i < SHARED_MEMORIES; i++) {
        const char *options = shared_memories[i].options;
        struct panel *panel = &panels[PAPER_MACHINES + i];
        const struct calls ours = run_model((struct run){spmv_platform, .policy = "hybrid-tabu"},
                                            "spmv calls=%d %s noise=0.05", SPMV_ITERATIONS, options);
        *panel = (struct panel){.sweep = sweep_spmv(options, false),
                                .points = SPMV_BLOCKS + 1,
                                .learned_alpha = checked(ours.alpha[SPMV_ITERATIONS]),
                                .paper_alpha = i == 0 ? 0.3 : NAN};
        if (has_failed)
            return;
        const double *by_blocks = &panel->sweep.seconds[1];
        const int best = best_blocks(&panel->sweep);
        const long found = lround(panel->learned_alpha * SPMV_BLOCKS);
        const struct calls noisy = sweep_spmv(options, true);
        panel->learned_seconds = by_blocks[found];
        snprintf(panel->title, sizeof panel->title, "SpMV: %s", shared_memories[i].name);
        printf("%-16s | %5.2f %6.2fx %6.2fx | %5.2f %6d %8.3f %8.3f | %6.2f %6.2f %8.2f %6.2f %6.2f\n",
               shared_memories[i].name, (double)best / SPMV_BLOCKS, by_blocks[SPMV_BLOCKS] / by_blocks[best],
               by_blocks[0] / by_blocks[best], panel->learned_alpha, ours.probes,
               checked(noisy.seconds[found + 1] / noisy.seconds[best_blocks(&noisy) + 1]),
               checked(panel->learned_seconds / by_blocks[best]),
               1e3 * late_seconds("hybrid-tabu", options, 0), 1e3 * late_seconds("hybrid-alpha", options, 0),
               1e3 * late_seconds("hybrid-tabu", options, 1), 1e3 * late_seconds("dmda", options, 1),
               1e3 * late_seconds("lws", options, 1));
    }
    printf("%-16s | %5.2f %6.2fx %6.2fx |\n", "the paper", 0.3, 1.97, 1.30);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: compare PLOT.svg (./quickstart simulate runs it)\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("Every figure below, other than the papers', is simulated with SimGrid.");
    compare_inference();
    compare_disturbances();
    compare_examples();
    compare_shared_memory();
    if (has_failed)
        return 1;
    if (!write_plot(argv[1], panels, PAPER_MACHINES + SHARED_MEMORIES)) {
        perror(argv[1]);
        return 3;
    }
    printf("\nTime against alpha is plotted in %s\n", argv[1]);
    return 0;
}
