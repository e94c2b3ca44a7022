/* Input beyond a limit of docs/faults.md is refused by name, with little memory and little time. */
#include "tests/support/support.h"

#include <stdio.h>
#include <string.h>

/* A sanitiser reserves terabytes of addresses, so it has to keep the cap itself. */
#ifdef __SANITIZE_ADDRESS__
#define MEMORY_CAP "export ASAN_OPTIONS=$ASAN_OPTIONS:max_allocation_size_mb=300; "
#else
#define MEMORY_CAP "ulimit -d 400000; "
#endif

#define ALONE " --cores 1 --devices cpu "
#define TESTS "\"$YOKE_SOURCE_DIR\"/tests/"
#define FLOW(edit) "sed '" edit "' " TESTS "fuzz/seeds/cavity.ini >c.ini; yoke flow c.ini" ALONE
#define FUSE "yoke fuse --bandwidth 1e9 --latency 1e-4 "
#define PREDICT "yoke heat predict -o q.npy" ALONE TESTS "heat/data/version-1.safetensors "
#define BANNER "%%%%MatrixMarket matrix coordinate real general\\n"
/* The file takes no room on the disk. */
#define HUGE(start) "printf '" start "' >huge; truncate -s 20G huge; "
#define LONG_LINE(start) "{ printf '" start "'; head -c 3000000 /dev/zero | tr '\\0' 1; echo; } >long; "

static const struct excess {
    const char *name, *command, *cause;
} excesses[] = {
    {"array: shape",
     "printf \"\\223NUMPY\\1\\0\\100\\0%-64s\" \"{'descr':'<f8','fortran_order':False,"
     "'shape':(9000000000000,)}\" >b; yoke solve one.mtx --rhs b" ALONE,
     "is truncated"},
    {"array: header", HUGE("\\223NUMPY\\2\\0\\0\\0\\0\\177") "yoke solve one.mtx --rhs huge" ALONE,
     "it claims"},
    {"model: header", HUGE("\\0\\0\\0\\177\\0\\0\\0\\0{\"") "yoke heat predict huge x -o q" ALONE,
     "header claims"},
    {"model: sizes", "yoke model -o m --width 65536", "the limit is 1 TB"},
    {"matrix: rows", "printf '" BANNER "1900000000 1900000000 1\\n1 1 1\\n' >a; yoke solve a" ALONE, "rows"},
    {"matrix: entries", "printf '" BANNER "99999 99999 2000000000\\n1 1 1\\n' >a; yoke solve a" ALONE,
     "entries"},
    {"matrix: line", LONG_LINE(BANNER "1 1 1\\n1 1 ") "yoke solve long" ALONE, "262144"},
    {"matrix: zeros", HUGE("") "yoke solve huge" ALONE, "is not a Matrix Market"},
    {"vector: line", LONG_LINE("") "yoke solve one.mtx --rhs long" ALONE, "262144"},
    {"table: file", HUGE("name,seconds,bytes\\n") FUSE "huge", "limit of 128 MiB"},
    {"table: pipe", "yes a,1,1 | " FUSE "/dev/stdin", "limit of 128 MiB"},
    {"frames: page", PREDICT "wide.tif", "1000 for each byte"},
    {"frames: text", "mkdir -p f; seq 99 >f/0.csv; truncate -s 20G f/0.csv;" PREDICT "f",
     "a frame in text may"},
    {"mesh: nodes", "printf '$MeshFormat\\n2.2 0 8\\n$EndMeshFormat\\n$Nodes\\n200000000\\n' >m; yoke mesh m",
     "too short for 200000000"},
    {"mesh: zeros", HUGE("") "yoke mesh huge", "is not a Gmsh mesh"},
    {"trace: line", LONG_LINE("%%EventDef\\n") "yoke trace long -o t.svg", "longer than 1048576"},
    {"trace: zeros", HUGE("%%EventDef\\n") "yoke trace huge -o t.svg", "is not text"},
    {"case: file", HUGE("") "yoke flow huge" ALONE, "limit of 1 MiB"},
    {"case: box", FLOW("s/8 8/9000 9000 9000/"), "limit of 250000000 cells"},
    {"case: steps", FLOW("s/end = 2/&\\nstep = 1e-30/"), "2e+30 steps"},
    {"case: fields", FLOW("$a[output]\\ninterval = 1e-9"), "2e+09 files"},
    {"heat: data set", "yoke heat generate d --rows 1024 --columns 1024 --simulations 1000000" ALONE,
     "GB of memory"},
    {"heat: conditions", "mkdir -p s; truncate -s 20G s/conditions.json; yoke heat train s -o m" ALONE,
     "1 MiB"},
    {"infer: steps", "yoke infer m x -o y --steps 9999999999", "100000"},
};

static void is_refused(void **state)
{
    const struct excess *excess = *state;
    const struct command_result result = run_command(MEMORY_CAP "ulimit -t 20; %s", excess->command);
    assert_contains(result.err, excess->cause);
    assert_int_equal(result.status, YOKE_ERROR_INPUT);
}

/* One compressed strip of 60,000 by 60,000 bytes, of which the file has two. */
static void write_wide_tiff(void)
{
    static const uint16_t words[] = {0x4949, 42, 8,   0,  6, 256, 3, 1, 0,   60000, 0, 257, 3, 1, 0,
                                     60000,  0,  258, 3,  1, 0,   8, 0, 259, 3,     1, 0,   8, 0, 273,
                                     4,      1,  0,   86, 0, 279, 4, 1, 0,   2,     0, 0,   0, 0};
    write_file("wide.tif", words, sizeof words);
}

int main(void)
{
    write_wide_tiff();
    run_command("%s", "printf '" BANNER "1 1 1\\n1 1 1\\n' >one.mtx");
    struct CMUnitTest tests[sizeof excesses / sizeof *excesses];
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        tests[i] = (struct CMUnitTest){excesses[i].name, is_refused, .initial_state = (void *)&excesses[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
