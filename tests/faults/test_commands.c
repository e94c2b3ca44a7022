/* Each command meets each fault at each place, and must lose no earlier result and leave nothing behind.
 *
 * The whole of `yoke` is linked in, and its main runs in a child, which saves loading it for every trial. */
#include "tests/faults/folder.h"
#include "tests/faults/injector.h"

#include "tests/support/support.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALONE " --cores 1 --devices cpu"
#define GENERATE "heat generate --rows 8 --columns 8 --simulations 3" ALONE
#define TRAIN "heat train data -o out/m --width 1 --batch 5 --epochs 2" ALONE
#define FIXTURE "source/tests/"

enum promise {
    EACH_FILE, /* is the earlier one or the new one */
    ALL_FILES, /* are the earlier ones, or all are the new ones */
    RESUMES    /* the same command again gives the uninterrupted result */
};

struct scenario {
    const char *name;
    const char *earlier; /* a shell command that fills out/ */
    const char *arguments;
    enum promise promise;
};

static const struct scenario scenarios[] = {
    {"solve", "echo 1 >out/x.mtx; echo 2 >out/plot.svg",
     "solve " FIXTURE "fuzz/seeds/matrix-coordinate.mtx --rhs b.txt -o out/x.mtx --plot out/plot.svg" ALONE,
     EACH_FILE},
    {"spmv", "echo 1 >out/y.npy", "spmv " FIXTURE "fuzz/seeds/matrix-coordinate.mtx b.txt -o out/y.npy" ALONE,
     EACH_FILE},
    {"model", "echo 1 >out/m", "model -o out/m --features 3 --width 4 --heads 2 --layers 1 --positions 9",
     EACH_FILE},
    {"infer", "echo 1 >out/y.npy; yoke model -o m --features 4 --width 4 --heads 2 --layers 1 --positions 9",
     "infer m " FIXTURE "io/fixtures/f4-big-F.npy -o out/y.npy" ALONE, EACH_FILE},
    {"mesh", ":", "mesh " FIXTURE "mesh/data/periodic-4.1-text.msh", EACH_FILE},
    {"fuse", "echo 1 >out/lp", "fuse source/examples/layers.csv --bandwidth 1e9 --latency 1e-4 --lp out/lp",
     EACH_FILE},
    {"trace", "echo 1 >out/t.svg", "trace " FIXTURE "fuzz/seeds/two-workers.trace -o out/t.svg", EACH_FILE},
    {"flow", "sed 's/end = 0.2/end = 0.1/' case.ini >half.ini && yoke flow half.ini" ALONE,
     "flow case.ini --restart" ALONE, RESUMES},
    {"heat generate", "yoke " GENERATE " out --seed 1 --heating 1e4", GENERATE " out", ALL_FILES},
    {"heat train", "yoke " GENERATE " data && yoke " TRAIN " --stop-after 1", TRAIN, RESUMES},
    {"heat predict", "echo 1 >out/q.npy",
     "heat predict " FIXTURE "heat/data/version-1.safetensors " FIXTURE
     "heat/data/recording.tif -o out/q.npy --thickness 25e-6 --density 7850 --heat-capacity 462 "
     "--conductivity 62 --heating 5000 --pixel 1e-5 --frame-rate 1000" ALONE,
     EACH_FILE},
};

static const char flow_case[] =
    "[mesh]\ncells = 4 4\nperiodic = x\n[fluid]\nviscosity = 0.01\n[temperature]\nprandtl = 1\n"
    "[time]\nend = 0.2\nstep = 0.05\n[boundary bottom]\ntype = wall\nforces = yes\n[boundary top]\n"
    "type = wall\nvelocity = 1 + t, 0\ntemperature = 1\nnusselt = yes\n[output]\ninterval = 0.1\n"
    "probes = probes.csv\nslice = none\n";

struct outcome {
    int status; /* as from waitpid */
    char text[8192];
};

int __real_main(int argc, char **argv); /* NOLINT(*-reserved-identifier): the linker's name for yoke's */

static _Noreturn void become_yoke(const char *arguments, enum fault fault)
{
    char line[1024], *words[64];
    int count = 0;
    snprintf(line, sizeof line, "yoke %s", arguments);
    for (char *rest = line; (words[count] = strsep(&rest, " "));)
        count++;
    for (const int *number = (const int[]){SIGINT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, 0}; *number; number++)
        signal(*number, SIG_DFL); /* cmocka's would carry on with the tests */
    alarm(60);
    if (fault != NO_FAULT)
        injector_arm(fault);
    exit(__real_main(count, words));
}

static struct outcome run_yoke(const char *arguments, enum fault fault)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        become_yoke(arguments, fault);
    }
    close(ends[1]);
    struct outcome outcome = {0};
    FILE *stream = fdopen(ends[0], "r");
    require(child > 0 && stream, "cannot start a trial");
    outcome.text[fread(outcome.text, 1, sizeof outcome.text - 1, stream)] = '\0';
    fclose(stream);
    waitpid(child, &outcome.status, 0);
    return outcome;
}

static bool ended_well(const struct outcome *outcome, enum fault fault)
{
    static const char *const causes[] = {[FAILED_ALLOCATION] = "memory",
                                         [FULL_DISK] = "cannot write",
                                         [INTERRUPT] = "a signal stopped",
                                         [TERMINATION] = "a signal stopped"};
    if (WIFSIGNALED(outcome->status))
        return WTERMSIG(outcome->status) == (fault == INTERRUPT     ? SIGINT
                                             : fault == TERMINATION ? SIGTERM
                                                                    : 0);
    return outcome->status == 0 ||
           (WEXITSTATUS(outcome->status) == YOKE_ERROR_SYSTEM && strstr(outcome->text, causes[fault]));
}

static struct folder earlier, whole, left;

/* What is wrong with the files that a trial left, or NULL. */
static const char *find_damage(const struct scenario *scenario, bool has_succeeded)
{
    folder_free(&left);
    folder_read("out", &left);
    if (has_succeeded)
        return folders_match(&left, &whole) ? NULL : "it succeeded with another result";
    for (int i = 0; i < earlier.count; i++)
        if (!folder_find(&left, earlier.files[i].name))
            return "an earlier file is gone";
    for (const struct file *file = left.files; file < left.files + left.count; file++)
        if (!folder_find(&whole, file->name))
            return "a temporary file is left";
        else if (scenario->promise != RESUMES && !folder_has(&earlier, file) && !folder_has(&whole, file))
            return "a file is neither the earlier nor the new one";
    if (scenario->promise == EACH_FILE || folders_match(&left, &earlier) || folders_match(&left, &whole))
        return NULL;
    if (scenario->promise == ALL_FILES)
        return "earlier and new files are mixed";
    const bool has_resumed = run_yoke(scenario->arguments, NO_FAULT).status == 0;
    return has_resumed && !find_damage(scenario, true) ? NULL : "going on gave another result";
}

static int count_failures(const struct scenario *scenario, enum fault fault)
{
    int failures = 0, trials = 0, stops = 0;
    /* Commands share most of their allocations, but each has its own files to lose. */
    for (injector_start_series(fault == FAILED_ALLOCATION ? EACH_NEW_LINE : EACH_PATH);; trials++) {
        folder_write("out", &earlier);
        const struct outcome outcome = run_yoke(scenario->arguments, fault);
        if (!injector_disarm()) {
            require(outcome.status == 0, "without a fault: %s", outcome.text);
            break;
        }
        const char *problem =
            ended_well(&outcome, fault) ? find_damage(scenario, outcome.status == 0) : "it ended badly";
        if (problem) {
            fprintf(stderr, "fault %d: %s (status %#x):\n%s\n", fault, problem, outcome.status, outcome.text);
            injector_print_place();
        }
        failures += problem != NULL;
        stops += outcome.status != 0;
    }
    print_message("fault %d: %d trials, of which %d stopped the command\n", fault, trials, stops);
    return failures + (stops == 0 && whole.count > 0 && fault != FAILED_ALLOCATION);
}

static void survives_every_fault(void **state)
{
    const struct scenario *scenario = *state;
    const struct command_result set_up = run_command("rm -rf out && mkdir out && %s", scenario->earlier);
    require(set_up.status == 0, "%s", set_up.err);
    folder_free(&earlier);
    folder_read("out", &earlier);
    const struct outcome outcome = run_yoke(scenario->arguments, NO_FAULT);
    require(outcome.status == 0, "%s", outcome.text);
    folder_free(&whole);
    folder_read("out", &whole);

    int failures = 0;
    for (enum fault fault = FAILED_ALLOCATION; fault <= TERMINATION; fault++)
        failures += count_failures(scenario, fault);
    assert_int_equal(failures, 0);
    assert_string_equal(run_command("find . -name '*.state.?????\?' -o -name '*.damaged'").out, "");
}

static int write_inputs(void **state)
{
    (void)state;
    write_file("case.ini", flow_case, strlen(flow_case));
    return run_command("ln -s \"$YOKE_SOURCE_DIR\" source && seq 3 >b.txt && "
                       "printf 'x,y,z\\n0.5,0.5,0\\n' >probes.csv")
        .status;
}

int __wrap_main(void) /* NOLINT(*-reserved-identifier) */
{
    struct CMUnitTest tests[sizeof scenarios / sizeof *scenarios];
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        tests[i] = (struct CMUnitTest){scenarios[i].name, survives_every_fault,
                                       .initial_state = (void *)&scenarios[i]};
    return cmocka_run_group_tests(tests, write_inputs, NULL);
}
