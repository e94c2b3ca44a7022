/* The energy meter, on a made-up powercap tree and a stand-in for NVML. */
#include "src/energy/meter.h"
#include "tests/support/ranks.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define RANGE 262143328850 /* microjoules, as on Intel's servers */
#define LONG_ENOUGH 30000  /* microseconds, for RAPL */

static struct comm comm;

/* Rank 0 alone writes the files, which the meter's thread may be reading. */
static void put(const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (test_rank() != 0)
        return;
    mkdir(folder, 0700);
    write_file("next", text, strlen(text));
    assert_int_equal(rename("next", path), 0);
}

static void put_number(const char *folder, const char *name, int64_t value)
{
    char text[32];
    sprintf(text, "%lld\n", (long long)value);
    put(folder, name, text);
}

/* The first four count, and the others measure the same energy again. */
static const char *const zones[][2] = {{"intel-rapl:0", "package-0\n"}, {"intel-rapl:1", "package-1-die-0\n"},
                                       {"intel-rapl:0:1", "dram\n"},    {"intel-rapl:1:0", "dram\n"},
                                       {"intel-rapl:0:0", "core\n"},    {"intel-rapl:1:1", "uncore\n"},
                                       {"intel-rapl:2", "psys\n"},      {"intel-rapl-mmio:0", "package-0\n"}};
enum { ZONES = sizeof zones / sizeof *zones };

/* Zone z has used 2^z times this many microjoules. */
static void set_counters(int64_t used, int64_t range)
{
    for (int zone = 0; zone < ZONES; zone++)
        put_number(zones[zone][0], "energy_uj", (range - 1500000 + (used << zone)) % range);
    ranks_meet();
}

static yoke_meter *start_meter(int64_t range, const struct gpu_list *gpus)
{
    for (int zone = 0; zone < ZONES; zone++) {
        put(zones[zone][0], "name", zones[zone][1]);
        put_number(zones[zone][0], "max_energy_range_uj", range);
    }
    set_counters(0, range);
    yoke_meter *meter;
    assert_ok(meter_create(&comm, gpus ? gpus : &(struct gpu_list){0}, &meter));
    assert_ok(yoke_meter_start(meter));
    return meter;
}

static yoke_energy read_after(yoke_meter *meter, int microseconds)
{
    usleep(microseconds);
    yoke_energy energy;
    assert_ok(yoke_meter_read(meter, &energy));
    return energy;
}

static void assert_unavailable(const yoke_energy *energy, yoke_energy_part part)
{
    assert_true(isnan(energy->joules[part]));
    assert_false(energy->too_short[part]);
}

static void each_package_and_dram_counts_once_for_the_node(void **state)
{
    (void)state;
    yoke_meter *meter = start_meter(RANGE, NULL);
    set_counters(1000000, RANGE); /* all but the first wrap round */
    yoke_energy energy = read_after(meter, LONG_ENOUGH);
    assert_near(energy.joules[YOKE_ENERGY_CPU], 1 + 2, 1e-9);
    assert_near(energy.joules[YOKE_ENERGY_MEMORY], 4 + 8, 1e-9);
    assert_unavailable(&energy, YOKE_ENERGY_GPU);
    assert_ok(yoke_meter_start(meter));
    set_counters(3000000, RANGE);
    assert_near(read_after(meter, LONG_ENOUGH).joules[YOKE_ENERGY_CPU], 2 + 4, 1e-9);
    yoke_meter_destroy(meter);
}

/* Until the meter's thread has been round all the zones since now: each round opens this counter once. */
static void await_looks(void)
{
    const int watch = inotify_init1(IN_CLOEXEC);
    assert_true(inotify_add_watch(watch, "intel-rapl:0/energy_uj", IN_OPEN) >= 0);
    for (int look = 0; look < 2; look++) {
        struct inotify_event event;
        assert_int_equal(poll(&(struct pollfd){watch, .events = POLLIN}, 1, 20000), 1);
        assert_int_equal(read(watch, &event, sizeof event), sizeof event);
    }
    close(watch);
}

static void a_counter_may_wrap_many_times_between_readings(void **state)
{
    (void)state;
    enum { SMALL_RANGE = 4000000, STEP = 1500000, STEPS = 6 }; /* the meter then looks every millisecond */
    yoke_meter *meter = start_meter(SMALL_RANGE, NULL);
    for (int64_t step = 1; step <= STEPS; step++) {
        set_counters(step * STEP, SMALL_RANGE);
        if (test_rank() == 0)
            await_looks();
    }
    ranks_meet();
    assert_near(read_after(meter, LONG_ENOUGH).joules[YOKE_ENERGY_CPU], 3e-6 * STEP * STEPS, 1e-9);
    yoke_meter_destroy(meter);
}

static void a_part_with_a_bad_counter_is_not_available(void **state)
{
    (void)state;
    yoke_meter *meter = start_meter(RANGE, NULL);
    yoke_energy energy = read_after(meter, LONG_ENOUGH);
    assert_unavailable(&energy, YOKE_ENERGY_CPU); /* it stood still */
    set_counters(1000000, RANGE);
    put("intel-rapl:1", "energy_uj", "");
    energy = read_after(meter, 0);
    assert_unavailable(&energy, YOKE_ENERGY_CPU);
    assert_near(energy.joules[YOKE_ENERGY_MEMORY], 4 + 8, 1e-9);
    yoke_meter_destroy(meter);

    setenv("YOKE_POWERCAP", "absent", 1);
    meter = start_meter(RANGE, NULL);
    setenv("YOKE_POWERCAP", ".", 1);
    set_counters(1000000, RANGE);
    energy = read_after(meter, 0);
    for (int part = 0; part < YOKE_ENERGY_PARTS; part++)
        assert_unavailable(&energy, part);
    yoke_meter_destroy(meter);
}

static void each_gpu_counts_once_and_only_over_a_second(void **state)
{
    (void)state;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tests/energy/.libs/libnvidia-ml.so.1", getenv("YOKE_BUILD_DIR"));
    if (!dlopen(path, RTLD_NOW)) /* the meter asks for this name, and so gets it */
        skip_because("the stand-in for NVML is only in a build folder");
    static const char *const addresses[] = {"0000:01:00.0", "0000:41:00.0", "0001:c1:00.0"};
    for (int gpu = 0; gpu < 3; gpu++)
        put_number(".", addresses[gpu], 7000000000);
    /* All ranks have the first; the last rank also has the second; the third is not the job's. */
    const struct gpu_list gpus = {1 + (test_rank() == test_ranks() - 1),
                                  {{"0000:01:00.0"}, {"0000:41:00.0"}}};
    yoke_meter *meter = start_meter(RANGE, &gpus);
    yoke_energy energy = read_after(meter, 0);
    for (int part = 0; part < YOKE_ENERGY_PARTS; part++)
        assert_int_equal(energy.too_short[part], energy.seconds < (part == YOKE_ENERGY_GPU ? 1 : 0.02));
    for (int gpu = 0; gpu < 3; gpu++)
        put_number(".", addresses[gpu], 7000000000 + (1000 << gpu));
    energy = read_after(meter, 0);
    assert_int_equal(isnan(energy.joules[YOKE_ENERGY_GPU]) != 0, energy.seconds < 1);
    assert_near(read_after(meter, 1000000).joules[YOKE_ENERGY_GPU], 1 + 2, 1e-6);
    put(".", addresses[1], ""); /* as on a GPU before Volta */
    energy = read_after(meter, 0);
    assert_unavailable(&energy, YOKE_ENERGY_GPU);
    yoke_meter_destroy(meter);
}

static int open_comm(void **state)
{
    (void)state;
    setenv("YOKE_POWERCAP", ".", 1);
    return comm_open(&comm, NULL, true);
}

static int close_comm(void **state)
{
    (void)state;
    comm_await_closing(&comm);
    comm_close(&comm);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_package_and_dram_counts_once_for_the_node),
        cmocka_unit_test(a_counter_may_wrap_many_times_between_readings),
        cmocka_unit_test(a_part_with_a_bad_counter_is_not_available),
        cmocka_unit_test(each_gpu_counts_once_and_only_over_a_second),
    };
    return run_on_ranks(tests, open_comm, close_comm, 1, 3);
}
