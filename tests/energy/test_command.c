/* `yoke infer` reports the energy of a call, or that it has none. */
#include "tests/commands/commands.h"

#include <yoke/yoke.h>

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define INFER "YOKE_POWERCAP=. yoke infer model in.npy -o out.npy --cores 1 "

static atomic_bool is_drawing;

static int make_files(void **state)
{
    (void)state;
    static float zeros[200][5][8];
    assert_ok(yoke_array_write("in.npy", &(yoke_array){{3, {200, 5, 8}}, YOKE_FLOAT32, zeros}));
    return yoke_model_write_seeded("model",
                                   &(yoke_model_sizes){.features = 8,
                                                       .width = 64,
                                                       .heads = 2,
                                                       .encoder_layers = 1,
                                                       .decoder_layers = 1,
                                                       .encoder_hidden = 64,
                                                       .decoder_hidden = 64,
                                                       .positions = 8},
                                   0);
}

static void without_counters_it_is_not_available(void **state)
{
    (void)state;
    assert_json(json_from(INFER "--devices cpu --json"), "energy_joules",
                "{\"cpu\":null,\"memory\":null,\"gpu\":null}");
    assert_contains(run_command(INFER "--devices cpu").out,
                    "cpu not available, memory not available, gpu not available\n");
}

/* Both counters are links to one file, so they advance together. */
static void *draw_power(void *unused)
{
    for (long long microjoules = 0; is_drawing; microjoules += 1000, usleep(200)) {
        char text[32];
        write_file("next", text, sprintf(text, "%lld\n", microjoules));
        rename("next", "counter");
    }
    return unused;
}

static void the_energy_is_that_of_one_call(void **state)
{
    (void)state;
    assert_int_equal(
        run_command("echo 0 >counter; for zone in 0=package-0 0:0=dram; do folder=intel-rapl:${zone%%=*}; "
                    "mkdir $folder; echo ${zone#*=} >$folder/name; echo 65532610987 "
                    ">$folder/max_energy_range_uj; ln -s ../counter $folder/energy_uj; done")
            .status,
        0);
    pthread_t thread;
    is_drawing = true;
    assert_int_equal(pthread_create(&thread, NULL, draw_power, NULL), 0);
    const json_t *energy =
        json_object_get(json_from(INFER "--devices cpu --repeat 301 --json"), "energy_joules");
    is_drawing = false;
    pthread_join(thread, NULL);
    char *counter = read_file("counter", NULL);
    const double whole_run = 1e-6 * strtod(counter, NULL), metered = 300 * number_in(energy, "cpu");
    free(counter);
    assert_true(metered > 0 && metered <= whole_run && number_in(energy, "memory") > 0);
    assert_near(metered * 1000, (int)(metered * 1000 + 0.5),
                1e-6); /* a whole number of the counter's steps */
}

static void a_cuda_gpu_has_a_plausible_power(void **state)
{
    (void)state;
    yoke_runtime *runtime;
    if (yoke_runtime_create(&(yoke_runtime_options){.devices = "cuda"}, &runtime) != YOKE_OK)
        skip_because("no CUDA device");
    yoke_meter *meter;
    yoke_energy energy;
    assert_ok(yoke_meter_create(runtime, &meter));
    assert_fails(yoke_meter_read(meter, &energy), YOKE_ERROR_INPUT, "yoke_meter_start");
    assert_ok(yoke_meter_start(meter));
    usleep(1100000);
    assert_ok(yoke_meter_read(meter, &energy));
    const double watts = energy.joules[YOKE_ENERGY_GPU] / energy.seconds;
    print_message("the idle GPUs draw %.0f W\n", watts);
    assert_true(watts > 1 && watts < 10000);
    yoke_meter_destroy(meter);
    assert_ok(yoke_runtime_destroy(runtime));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_counters_it_is_not_available),
        cmocka_unit_test(the_energy_is_that_of_one_call),
        cmocka_unit_test(a_cuda_gpu_has_a_plausible_power),
    };
    return cmocka_run_group_tests(tests, make_files, NULL);
}
