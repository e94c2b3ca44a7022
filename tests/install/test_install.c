/* An installed Yoke runs its jobs, loads into other programs, and can be built against. */
#include "installed.h"

#include <string.h>

#define SOLVED "u(1/2) = 0.125000"
#define INPUTS "\"$YOKE_SOURCE_DIR\"/tests/"

static void need(const char *program)
{
    use_installed_yoke();
    if (run_command("command -v %s", program).status != 0) {
        print_message("no %s\n", program);
        skip_because("a tool that users would have is not installed");
    }
}

static void need_fortran(void)
{
    use_installed_yoke();
    if (!*FORTRAN_COMPILER)
        skip_because("built without Fortran");
}

static void the_command_runs_its_main_jobs(void **state)
{
    (void)state;
    use_installed_yoke();
    output_of("yoke info | grep -F \"plugin     $(realpath \"$LIB\")/libyoke-sched.so\"");
    output_of("cc \"$DOC\"/examples/velocity_field.c $(pkg-config --cflags --libs yoke) -lm -o field && "
              "./field field.npy 1 && yoke model -o model.safetensors --width 16 --heads 2 --layers 1");
    assert_contains(output_of("yoke infer model.safetensors field.npy -o forecast.npy"), "[3, 2, 512]");

    const char matrix[] = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 2\n2 1 1\n2 2 2\n";
    write_file("A.mtx", matrix, strlen(matrix));
    assert_string_equal(output_of("printf '4\\n5\\n' >b.txt && yoke solve A.mtx --rhs b.txt -o x.txt >&2 && "
                                  "awk '{ printf \"%%.6f \", $1 }' x.txt"),
                        "1.000000 2.000000 ");

    assert_contains(
        output_of("cp -R \"$DOC\"/examples/flow . && sed -i 's/^end *=.*/end = 0.05/' flow/cavity.ini && "
                  "yoke flow flow/cavity.ini --json"),
        "\"steps\"", "\"velocity\"");
    assert_contains(output_of("yoke heat generate data --simulations 3 --rows 16 --columns 16 >&2 && "
                              "yoke heat train data -o heat.safetensors --epochs 1 --width 2 --json"),
                    "\"ssim\"");
    assert_contains(output_of("yoke fuse \"$DOC\"/examples/layers.csv --bandwidth 1e9 --latency 1e-5 --json"),
                    "\"finish_seconds\"");
}

static void the_command_finds_onnx_runtime(void **state)
{
    (void)state;
    use_installed_yoke();
    if (!YOKE_WITH_ONNX)
        skip_because("built without ONNX Runtime");
    assert_contains(output_of("cp " INPUTS "onnx/data/mlp.* . && yoke infer mlp.onnx mlp.x.npy -o y.npy"),
                    "wrote y.npy");
}

static void the_command_records_a_trace(void **state)
{
    (void)state;
    use_installed_yoke();
    if (!YOKE_WITH_FXT)
        skip_because("StarPU was built without FxT");
    assert_contains(output_of("yoke info --trace run >&2 && cat run/paje.trace"), "%EventDef");
}

static void the_plugin_loads_into_a_foreign_program(void **state)
{
    (void)state;
    use_installed_yoke();
    output_of("cc " INPUTS "commands/plain_program.c $(pkg-config --cflags --libs starpu-1.4) -o plain "
              "-Wl,-rpath,$(pkg-config --variable=libdir starpu-1.4)");
    assert_contains(
        output_of("STARPU_SCHED=hybrid-tabu STARPU_SCHED_LIB=$(pkg-config --variable=plugin yoke-sched) "
                  "./plain 2>&1"),
        "hybrid-tabu on");
    assert_contains(output_of("yoke run -- ./plain 2>&1"), "hybrid-alpha on");
}

static void only_yokes_names_are_exported(void **state)
{
    (void)state;
    use_installed_yoke();
    assert_string_equal(
        output_of("nm -D --defined-only \"$LIB\"/libyoke*.so >symbols && grep -q yoke_version symbols "
                  "&& awk 'NF == 3 && $3 !~ /^yoke_/ { print $3 }' symbols"),
        "starpu_get_sched_lib_policies\nstarpu_get_sched_lib_policy\n");
}

static void every_header_stands_alone_in_c_and_cxx(void **state)
{
    (void)state;
    need("c++");
    output_of("for header in \"$YOKE_SOURCE_DIR\"/include/yoke/*.h; do name=${header##*/}; "
              "echo \"#include <yoke/$name>\" >header_${name%%.h}.c; done");
    output_of("flags=\"-fsyntax-only -Wall -Wextra -Werror $(pkg-config --cflags yoke)\"; "
              "cc -std=c11 $flags header_*.c && c++ -x c++ -std=c++11 $flags header_*.c");
}

static void c_and_cxx_build_by_pkg_config(void **state)
{
    (void)state;
    need("c++");
    assert_contains(output_of("cc \"$DOC\"/examples/solve.c $(pkg-config --cflags --libs yoke) && ./a.out"),
                    SOLVED);
    assert_contains(
        output_of("c++ " INPUTS "install/solve.cpp $(pkg-config --cflags --libs yoke) && ./a.out"), SOLVED);
    assert_contains(
        output_of("cc " INPUTS "install/policy.c $(pkg-config --cflags --libs yoke-sched) && ./a.out"),
        "hybrid-alpha");
}

static void fortran_builds_by_pkg_config(void **state)
{
    (void)state;
    need_fortran();
    assert_contains(
        output_of("$FC \"$DOC\"/examples/solve.f90 $(pkg-config --cflags --libs yoke) && ./a.out"), SOLVED);
}

/* As it would with another compiler, which can read neither the module file nor the archive. */
static void fortran_builds_from_the_modules_source(void **state)
{
    (void)state;
    need_fortran();
    assert_contains(
        output_of(
            "mkdir own && cd own && $FC \"$(pkg-config --variable=includedir yoke)\"/yoke/yoke.f90 "
            "\"$DOC\"/examples/solve.f90 -L\"$LIB\" -Wl,-rpath,\"$LIB\" -lyoke -lyoke-sched && ./a.out"),
        SOLVED);
}

static void all_languages_build_by_cmake(void **state)
{
    (void)state;
    need("cmake");
    need("c++");
    output_of("cmake -S " INPUTS
              "install -B cmake -DEXAMPLES=\"$DOC/examples\" && MAKEFLAGS= cmake --build cmake");
    assert_contains(output_of("cmake/solve_c"), SOLVED);
    assert_contains(output_of("cmake/solve_cxx"), SOLVED);
    assert_contains(output_of("cmake/policy"), "hybrid-alpha");
    if (*FORTRAN_COMPILER)
        assert_contains(output_of("cmake/solve_fortran"), SOLVED);
}

static void the_man_page_has_every_line_of_help(void **state)
{
    (void)state;
    need("man");
    const struct command_result shown = run_command("LC_ALL=C MANWIDTH=2000 man --warnings yoke >page");
    assert_string_equal(shown.err, "");
    output_of("grep -qx ' *--rtol R' page");
    assert_contains(
        output_of(
            "yoke --help | sed -En 's/^  (([a-z]+ )+) .*/\\1/p' | while read -r command; do "
            "yoke $command --help; done | tr -s ' ' | sed 's/^ //; /^$/d; s/^usage: //; s/^example: //' | "
            "tee lines"),
        "yoke heat train", "--rtol R stop at");
    assert_string_equal(output_of("tr -s ' \\n' ' ' <page >words; while IFS= read -r line; do "
                                  "grep -qF -- \"$line\" words || echo \"$line\"; done <lines"),
                        "");
}

/* Slurm itself is not here, so a script stands in for srun. */
static void the_slurm_example_hands_its_arguments_to_yoke(void **state)
{
    (void)state;
    use_installed_yoke();
    const char srun[] = "#!/bin/sh\necho \"$1\"; shift 2; exec \"$@\"\n";
    write_file("srun", srun, strlen(srun));
    assert_contains(output_of("chmod +x srun && PATH=$PWD:$PATH SLURM_CPUS_PER_TASK=16 "
                              "bash \"$DOC\"/examples/slurm.sh info --cores 1"),
                    "--cpus-per-task=16", "1 worker");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_command_runs_its_main_jobs),
        cmocka_unit_test(the_command_finds_onnx_runtime),
        cmocka_unit_test(the_command_records_a_trace),
        cmocka_unit_test(the_plugin_loads_into_a_foreign_program),
        cmocka_unit_test(only_yokes_names_are_exported),
        cmocka_unit_test(every_header_stands_alone_in_c_and_cxx),
        cmocka_unit_test(c_and_cxx_build_by_pkg_config),
        cmocka_unit_test(fortran_builds_by_pkg_config),
        cmocka_unit_test(fortran_builds_from_the_modules_source),
        cmocka_unit_test(all_languages_build_by_cmake),
        cmocka_unit_test(the_man_page_has_every_line_of_help),
        cmocka_unit_test(the_slurm_example_hands_its_arguments_to_yoke),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
