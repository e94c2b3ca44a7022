/* Compiles the Fortran programs of this folder with floating-point traps, as a user would, and runs them. */
#include "tests/install/installed.h"

#include <yoke/yoke.h>

#include <string.h>

#define HERE "\"$YOKE_SOURCE_DIR\"/tests/fortran/"
#define MODULE_SOURCE "\"$YOKE_BUILD_DIR\"/src/fortran/yoke.f90"
#define COMPARE_TYPES HERE "compare-types '" FORTRAN_COMPILER "' %s \"$YOKE_SOURCE_DIR\"/include"
#ifdef __SANITIZE_ADDRESS__
#define SANITIZERS " -fsanitize=address,undefined"
#else
#define SANITIZERS ""
#endif
#define FLAGS " -g -ffpe-trap=invalid,zero,overflow -finit-real=snan -I\"$YOKE_BUILD_DIR\"" SANITIZERS " "
#define LIBRARIES                                                       \
    " -L\"$YOKE_BUILD_DIR\" -lyoke-fortran -L\"$YOKE_BUILD_DIR\"/.libs" \
    " -Wl,-rpath,\"$YOKE_BUILD_DIR\"/.libs -lyoke -lyoke-sched"

static void need_gfortran(void)
{
    if (!*FORTRAN_COMPILER)
        skip_because("built without Fortran");
    if (run_command(FORTRAN_COMPILER " --version | grep -q GNU").status != 0)
        skip_because("the Fortran tests use gfortran's flags");
}

static void need_mpi_fortran(void)
{
    need_gfortran();
    if (!*MPI_FORTRAN_COMPILER)
        skip_because("built without MPI's Fortran compiler");
}

/* A model, and what C forecasts with it from samples[5][3][8]. */
static int write_inputs(void **state)
{
    (void)state;
    const yoke_model_sizes sizes = {.features = 8,
                                    .width = 16,
                                    .heads = 2,
                                    .encoder_layers = 1,
                                    .decoder_layers = 1,
                                    .encoder_hidden = 16,
                                    .decoder_hidden = 16};
    assert_ok(yoke_model_write_seeded("model.safetensors", &sizes, 1));
    float values[5 * 3 * 8 + 5 * 2 * 8];
    for (int i = 0; i < 5 * 3 * 8; i++)
        values[i] = (float)(i * i % 23) / 23;
    yoke_runtime *runtime;
    yoke_model *model;
    assert_ok(yoke_runtime_create(&(yoke_runtime_options){.devices = "cpu", .cores = 1}, &runtime));
    assert_ok(yoke_model_load(runtime, "model.safetensors", NULL, &model));
    assert_ok(yoke_model_forecast(model, values, 5, 3, 2, &values[5 * 3 * 8]));
    yoke_model_destroy(model);
    assert_ok(yoke_runtime_destroy(runtime));
    write_file("forecast.bin", values, sizeof values);
    return 0;
}

static void run_case(void **state)
{
    need_gfortran();
    output_of("[ -x cases ] || " FORTRAN_COMPILER " -O1" FLAGS HERE "checks.f90 " HERE
              "cases.f90 -o cases" LIBRARIES);
    output_of("./cases %s", (const char *)*state);
}

static void several_ports(void **state)
{
    if (!YOKE_WITH_ONNX)
        skip_because("built without ONNX Runtime");
    output_of("cp \"$YOKE_SOURCE_DIR\"/tests/onnx/data/two.* .");
    run_case(state);
}

static void types_and_constants_are_those_of_c(void **state)
{
    (void)state;
    need_gfortran();
    const int types = atoi(output_of("grep -c 'type, bind(C) :: yoke_' " MODULE_SOURCE));
    assert_int_equal(atoi(output_of(COMPARE_TYPES, MODULE_SOURCE)), types);
}

static void the_comparison_notices_drift(void **state)
{
    (void)state;
    need_gfortran();
    const char *const drifts[][2] = {
        {"s/restart = 0, unknowns_per_node = 0/unknowns_per_node = 0, restart = 0/", "options: restart"},
        {"s/, remove_rhs_mean = .false.//", "yoke_solver_options: a field is missing"},
        {"s/enumerator :: YOKE_CPU, YOKE_CUDA/enumerator :: YOKE_CUDA, YOKE_CPU/", "YOKE_CPU"},
    };
    for (size_t i = 0; i < sizeof drifts / sizeof *drifts; i++) {
        const struct command_result result = run_command(
            "sed '%s' " MODULE_SOURCE " >drifted.f90 && mkdir -p drift && cd drift && " COMPARE_TYPES " 2>&1",
            drifts[i][0], "../drifted.f90");
        assert_int_not_equal(result.status, 0);
        assert_contains(result.out, drifts[i][1]);
    }
}

static void a_temporary_cannot_be_referred_to(void **state)
{
    (void)state;
    need_gfortran();
    const char *const arguments[] = {"kept", "plain", "kept + 1", "(kept)", "kept([1, 3])", "real(kept)"};
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++) {
        const struct command_result result = run_command(
            "echo 'use yoke; real(8), target :: kept(3); real(8) :: plain(3); type(yoke_array) :: a;"
            "a = yoke_array_of(%s); end' >refer.f90 && " FORTRAN_COMPILER FLAGS "-fsyntax-only refer.f90",
            arguments[i]);
        require((result.status == 0) == (i == 0), "%s: %s", arguments[i], result.err);
    }
}

/* The state holds the variables, the kind of communicator, and when the first threads start. */
static void run_host(void **state)
{
    const char *const *words = *state;
    need_mpi_fortran();
    output_of("[ -x host ] || " MPI_FORTRAN_COMPILER " -O1 -fopenmp" FLAGS HERE "checks.f90 " HERE
              "host.f90 -o host" LIBRARIES);
    /* Unbound ranks have several cores, so that a thread which is left on one is seen. */
    output_of("for kind in without %s; do env -u OMP_PROC_BIND -u OMP_PLACES OMP_WAIT_POLICY=passive %s "
              "mpirun --bind-to none -n 2 ./host $kind %s || exit; done",
              words[1], words[0], words[2]);
    output_of("for rank in 0 1; do [ -s without.$rank ] && diff without.$rank %s.$rank || exit; done",
              words[1]);
}

static void the_example_skips_steps_on_two_ranks(void **state)
{
    (void)state;
    need_mpi_fortran();
    output_of(MPI_FORTRAN_COMPILER FLAGS
              "\"$YOKE_SOURCE_DIR\"/examples/diffusion.f90 -o diffusion" LIBRARIES
              " && yoke model -o cubes.safetensors --width 16 --heads 2 --layers 1");
    assert_contains(output_of("mpirun -n 2 ./diffusion cubes.safetensors"), "steps solved: 35 of 41");
}

#define CASE(name)                              \
    {                                           \
#name, run_case, .initial_state = #name \
    }
#define HOST(name, ...)                                    \
    {                                                      \
#name, run_host, .initial_state = (const char *[]) \
        {                                                  \
            __VA_ARGS__                                    \
        }                                                  \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_and_constants_are_those_of_c),
        cmocka_unit_test(the_comparison_notices_drift),
        CASE(describe),
        CASE(forecast),
        CASE(non_blocking),
        CASE(empty),
        cmocka_unit_test(a_temporary_cannot_be_referred_to),
        cmocka_unit_test_prestate(several_ports, "several_ports"),
        CASE(solve),
        CASE(couple),
        CASE(checkpoint),
        CASE(outlive),
        HOST(free_threads_keep_their_cores, "", "type", "early"),
        HOST(later_free_threads_get_their_cores, "", "integer", "late"),
        HOST(bound_threads_keep_their_cores, "OMP_PROC_BIND=true", "integer", "early"),
        HOST(later_bound_threads_get_their_cores, "OMP_PROC_BIND=spread OMP_PLACES=cores", "type", "late"),
        cmocka_unit_test(the_example_skips_steps_on_two_ranks),
    };
    return cmocka_run_group_tests(tests, write_inputs, NULL);
}
