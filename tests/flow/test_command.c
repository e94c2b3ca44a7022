/* yoke flow as its users run it: on ranks and devices, stopped and restarted, and given bad cases. */
#include "cases.h"

#include "apps/shared.h"
#include "tests/commands/commands.h"

#define FLOW "yoke flow case.ini --cores 1 --devices cpu --json"
#define PROBES 2
/* Each probe's velocity, pressure and temperature, then the floor's force and Nusselt number, and the steps.
 */
#define ANSWERS (5 * PROBES + 5)

/* It uses every operator: tetrahedra, eddies, buoyancy, and each kind of boundary. */
static void write_busy_case(double end, const char *keys)
{
    write_irregular_mesh("box.msh", (yoke_box){{8, 5, 4}, .size = {2, 1, 1}}, 0);
    write_text("probes.csv", "x,y,z\n0.4,0.3,0.5\n1.7,0.6,0.2\n");
    write_text(
        "case.ini",
        format_path(
            "[mesh]\nfile = box.msh\n[fluid]\nviscosity = 0.01\n[turbulence]\nmodel = wale\n"
            "[temperature]\nprandtl = 0.7\ngravity = 0 -1 0\nexpansion = 1\n[time]\nend = %g\n"
            "[boundary left]\ntype = inflow\nvelocity = y, 0, 0.3*y*sin(2*pi*z)\ntemperature = 0\n"
            "[boundary right]\ntype = outflow\npressure = 1\n[boundary top]\ntype = symmetry\n" JOIN("back",
                                                                                                     "front")
                WALL(
                    "bottom",
                    "temperature = x\nforces = yes\nnusselt = yes") "[output]\nprobes = probes.csv\ninterval "
                                                                    "= 0.25\nslice = none\n%s",
            end, keys)
            .text);
}

static void write_cavity(const char *keys)
{
    write_text("probes.csv", "x,y\n0.5,0.5\n");
    write_text("case.ini", format_path("[mesh]\ncells = 8 8\n[fluid]\nviscosity = 0.001\n" CAVITY
                                       "[output]\nprobes = probes.csv\n%s",
                                       keys)
                               .text);
}

static void append_numbers(const json_t *array, double **next)
{
    for (size_t i = 0; i < 3; i++) {
        assert_true(json_is_number(json_array_get(array, i)));
        *(*next)++ = json_number_value(json_array_get(array, i));
    }
}

static void answers_of(const char *command, double *next)
{
    const json_t *report = json_from(command);
    for (size_t i = 0; i < PROBES; i++) {
        const json_t *probe = json_array_get(json_object_get(report, "probes"), i);
        append_numbers(json_object_get(probe, "velocity"), &next);
        *next++ = number_in(probe, "pressure");
        *next++ = number_in(probe, "temperature");
    }
    append_numbers(json_object_get(json_object_get(report, "forces"), "bottom"), &next);
    *next++ = number_in(json_object_get(report, "nusselt"), "bottom");
    *next = number_in(report, "steps");
}

static void assert_answers(const char *command, const double *expected, double tolerance)
{
    double actual[ANSWERS];
    answers_of(command, actual);
    for (int i = 0; i < ANSWERS; i++)
        assert_near(actual[i], expected[i], tolerance);
}

#define TIGHT "[solver]\ntolerance = 1e-11\n"

static void one_to_four_ranks_agree_and_can_take_over_from_each_other(void **state)
{
    (void)state;
    need_mpi();
    double expected[ANSWERS];
    write_busy_case(0.5, TIGHT);
    answers_of(FLOW, expected);
    assert_answers("mpirun -n 2 " FLOW, expected, 1e-8);
    write_busy_case(0.25, TIGHT);
    json_from("mpirun -n 4 " FLOW);
    write_busy_case(0.5, TIGHT);
    assert_answers("mpirun -n 3 " FLOW " --restart", expected, 1e-8);
}

static void a_device_agrees_with_the_cpu(void **state)
{
    const char *options = *state;
    const bool cuda = strstr(options, "cuda");
    if (run_command("yoke info --devices %s", cuda ? "cuda" : "opencl").status != 0)
        skip_because(cuda ? "there is no CUDA device" : "there is no OpenCL device");
    double expected[ANSWERS];
    write_busy_case(0.1, TIGHT);
    answers_of(FLOW, expected);
    assert_answers(format_path("yoke flow case.ini --json %s", options).text, expected, 1e-8);
}

static void a_restart_continues_as_if_unbroken(void **state)
{
    (void)state;
    double expected[ANSWERS];
    write_busy_case(1, "");
    answers_of(FLOW, expected);
    assert_int_equal(run_command("rm -rf whole && mv out whole").status, 0);
    write_busy_case(0.5, "");
    json_from(FLOW);
    write_busy_case(1, "");
    assert_answers(FLOW " --restart", expected, 0);
    assert_int_equal(run_command("diff -r whole out").status, 0);
}

static void a_signal_leaves_a_checkpoint(void **state)
{
    (void)state;
    write_cavity("[time]\nend = 1e9\nstep = 0.125\n");
    const struct command_result stopped =
        run_command("rm -rf out; " FLOW
                    " & while ! test -s out/probes.csv && kill -0 $!; do sleep 0.02; done; kill $!; wait $!");
    assert_int_equal(stopped.status, YOKE_ERROR_SYSTEM);
    assert_contains(stopped.err, "a signal stopped the run after step ", "yoke flow case.ini --restart");
    const double steps = strtod(strstr(stopped.err, "after step ") + strlen("after step "), NULL);
    write_cavity(format_path("[time]\nend = %.17g\nstep = 0.125\n", (steps + 8) / 8).text);
    assert_near(number_in(json_from(FLOW " --restart"), "steps"), steps + 8, 0);
    assert_int_equal(
        run_command("mv out/checkpoint.yoke resumed && " FLOW " && cmp resumed out/checkpoint.yoke").status,
        0);
}

static void a_blow_up_names_its_step_and_cell_and_keeps_the_checkpoint(void **state)
{
    (void)state;
    write_cavity("[time]\nend = 5\n");
    json_from(FLOW " && cp out/checkpoint.yoke sound");
    write_cavity("[time]\nend = 5000\nstep = 5\n");
    const struct command_result result = run_command(FLOW " --restart");
    assert_int_equal(result.status, YOKE_ERROR_NUMERICAL);
    assert_contains(result.err, "blew up at step ", "in cell ", "shorten [time] step",
                    "checkpoint.yoke holds t = 5;");
    assert_int_equal(run_command("cmp sound out/checkpoint.yoke").status, 0);
}

#define SAVING "interval = 0.25\nsnapshot_steps = 2\n[time]\nend = 1\nstep = 0.125\n"
#define SPOIL_LID(time) "sed -i 's/velocity = 1 0/velocity = sqrt(" time "-t), 0/' case.ini && "

static void a_new_run_keeps_the_earlier_results_until_it_has_succeeded(void **state)
{
    (void)state;
    write_cavity(SAVING);
    json_from("rm -rf out whole && " FLOW " && cp -R out whole && echo mine >out/forces.csv");
    assert_command_fails(SPOIL_LID("0.2") FLOW, YOKE_ERROR_INPUT, "earlier results are in out/earlier-run-1");
    assert_command_fails(FLOW " --restart", YOKE_ERROR_INPUT, "No such file");
    write_cavity(SAVING);
    assert_command_fails(SPOIL_LID("0.6") FLOW, YOKE_ERROR_INPUT, "earlier results are in out/earlier-run-2");
    assert_int_equal(run_command("diff -r whole out/earlier-run-1").status, 0);

    write_cavity(SAVING);
    json_from("touch out/earlier-run-1/notes && " FLOW " --restart");
    assert_string_equal(run_command("find out/earlier-* && cat out/forces.csv").out,
                        "out/earlier-run-1\nout/earlier-run-1/notes\nmine\n");
    json_from("rm -r out/earlier-run-1 out/forces.csv && " FLOW);
    assert_int_equal(run_command("diff -r whole out").status, 0);

    assert_command_fails("chmod a-w out/checkpoint.yoke && " FLOW, YOKE_ERROR_SYSTEM, "read-only");
    assert_int_equal(run_command("diff -r whole out && rm -rf whole out").status, 0);
}

/* The fixture is this case after 6 steps, at t = 1. Its velocities follow a header of 400 bytes. */
static void the_first_version_of_the_checkpoint_is_still_read(void **state)
{
    (void)state;
    write_cavity("[time]\nend = 2\nstep = 0.25\n");
    assert_int_equal(run_command("rm -rf out && mkdir out && cp --no-preserve=mode "
                                 "\"$YOKE_SOURCE_DIR/tests/flow/data/checkpoint-1.yoke\" out/checkpoint.yoke")
                         .status,
                     0);
    char *bytes = read_file("out/checkpoint.yoke", NULL);
    double velocities[2 * 64], energy = 0;
    memcpy(velocities, bytes + 400, sizeof velocities);
    free(bytes);
    for (int i = 0; i < 2 * 64; i++)
        energy += velocities[i] * velocities[i] / (2 * 64);
    const json_t *report = json_from(FLOW " --restart");
    assert_near(number_in(report, "initial_kinetic_energy"), energy, 1e-12 * energy);
    assert_near(number_in(report, "steps"), 6 + 4, 0);
    assert_true(energy > 0 && number_in(report, "kinetic_energy") > energy);
}

static void a_wrong_checkpoint_is_refused_and_nothing_is_lost(void **state)
{
    (void)state;
    write_cavity("[time]\nend = 1\n");
    json_from(FLOW " && cp out/checkpoint.yoke sound && cp out/probes.csv rows");
    static const char *const faults[][2] = {
        {"head -c 3000 sound >out/checkpoint.yoke", "cut short"},
        {"printf x | dd of=out/checkpoint.yoke bs=1 seek=2000 conv=notrunc", "checksum"},
        {"printf '\\002' | dd of=out/checkpoint.yoke bs=1 seek=8 conv=notrunc", "has version 2"},
        {"printf '\\377' | dd of=out/checkpoint.yoke bs=1 seek=63 conv=notrunc", "its time or its step"},
        {"cp case.ini out/checkpoint.yoke", "not a checkpoint"},
        {"rm out/checkpoint.yoke", "No such file"},
        {"sed -i 's/cells = 8 8/&\\ngrading = 2 1/' case.ini", "another mesh"}};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        assert_command_fails(
            format_path("cp sound out/checkpoint.yoke && %s && " FLOW " --restart", faults[i][0]).text,
            YOKE_ERROR_INPUT, faults[i][1]);
    assert_int_equal(run_command("cmp rows out/probes.csv").status, 0);
}

static void conditions_that_no_flow_can_meet_are_named(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"s/velocity = 1 0/velocity = 0 1/", "a wall can only slide"},
        {"s/velocity = 1 0/velocity = sqrt(0.5-t), 0/", "the formula gives"},
        {"/boundary left/{n;s/.*/type = inflow\\nvelocity = 1 0/}", "make a boundary an outflow"}};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        write_cavity("[time]\nend = 1\n");
        assert_command_fails(format_path("sed -i '%s' case.ini && " FLOW, faults[i][0]).text,
                             YOKE_ERROR_INPUT, faults[i][1]);
    }
}

static void every_example_starts(void **state)
{
    (void)state;
    const struct command_result result =
        run_command("mkdir examples && cd examples && for file in \"$YOKE_SOURCE_DIR\"/examples/flow/*.*; do "
                    "cp \"$file\" .; done && "
                    "sed -i 's/^end = .*/end = 0.04/' *.ini && "
                    "for case in *.ini; do yoke flow $case --cores 1 --devices cpu --profile && test -s "
                    "out/${case%%.ini}/slice.png || exit; done");
    require(result.status == 0, "%s", result.err);
    assert_contains(result.out, "out/cavity", "out/heated-cavity", "out/cylinder", "out/cube", "out/stirred",
                    "SpMV");
}

#define ON(options)                                                                              \
    ((struct CMUnitTest){"a_device_agrees_with_the_cpu: " options, a_device_agrees_with_the_cpu, \
                         .initial_state = (options)})

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_to_four_ranks_agree_and_can_take_over_from_each_other),
        ON("--devices opencl"),
        ON("--devices cpu,opencl --alpha 0.5"),
        ON("--devices cuda"),
        ON("--devices cpu,cuda --alpha 0.5"),
        cmocka_unit_test(a_restart_continues_as_if_unbroken),
        cmocka_unit_test(a_signal_leaves_a_checkpoint),
        cmocka_unit_test(a_blow_up_names_its_step_and_cell_and_keeps_the_checkpoint),
        cmocka_unit_test(a_new_run_keeps_the_earlier_results_until_it_has_succeeded),
        cmocka_unit_test(the_first_version_of_the_checkpoint_is_still_read),
        cmocka_unit_test(a_wrong_checkpoint_is_refused_and_nothing_is_lost),
        cmocka_unit_test(conditions_that_no_flow_can_meet_are_named),
        cmocka_unit_test(every_example_starts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
