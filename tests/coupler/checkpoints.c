/* Saving and restoring the history and the schedule. */
#include "host.h"

#include <limits.h>

static const yoke_coupler_options options = {.interval = 2, .warm_up_steps = 1, .rest_steps = 1};

struct saved {
    char *bytes;
    int64_t count;
};

static struct saved save(const struct host *host)
{
    const int64_t count = yoke_coupler_state_bytes(host->coupler);
    const struct saved saved = {malloc(count), count};
    assert_ok(yoke_coupler_save_state(host->coupler, saved.bytes, count));
    return saved;
}

static void assert_state_is(const struct host *host, struct saved expected)
{
    const struct saved own = save(host);
    assert_memory_equal(own.bytes, expected.bytes, own.count);
    free(own.bytes);
}

/* Before each step of two cycles, one host is made anew from memory, and another from a file. */
void a_restored_run_gives_the_same_bits(void **state)
{
    (void)state;
    struct host unbroken, hosts[2];
    host_open(&unbroken, MIX, options);
    for (int i = 0; i < 2; i++)
        host_open(&hosts[i], MIX, options);
    int forecasts = 0;
    for (int call = 0; call < 13; call++) {
        const struct saved saved = save(&hosts[0]);
        assert_ok(yoke_coupler_save(hosts[1].coupler, "history"));
        for (struct host *host = hosts; host < hosts + 2; host++) {
            yoke_coupler_destroy(host->coupler);
            assert_ok(
                yoke_coupler_create(runtime, host->model, &host->field.layout, &options, &host->coupler));
        }
        assert_ok(yoke_coupler_restore_state(hosts[0].coupler, saved.bytes, saved.count));
        assert_ok(yoke_coupler_restore(hosts[1].coupler, "history"));
        free(saved.bytes);

        const yoke_advance expected = host_step(&unbroken, call);
        forecasts += expected.steps > 0;
        for (struct host *host = hosts; host < hosts + 2; host++) {
            const yoke_advance advance = host_step(host, call);
            assert_true(advance.kind == expected.kind && advance.time == expected.time);
            assert_same_bits(&host->field, &unbroken.field);
        }
    }
    assert_int_equal(forecasts, 2);
    host_close(&unbroken);
    for (int i = 0; i < 2; i++)
        host_close(&hosts[i]);
}

/* Too large for MPI to send before it is asked for. */
void large_states_pass_through_one_file(void **state)
{
    (void)state;
    struct toy toy = flat_toy(KEEP_FIRST, YOKE_FLOAT64, 2, 512);
    struct field field = field_of_rank(16);
    field_fill(&field, 1);
    struct field first = field_copy(&field);
    yoke_model *model = model_of(&toy);
    for (int step = 0; step < 2; step++) {
        yoke_coupler *coupler;
        yoke_advance advance;
        assert_ok(yoke_coupler_create(runtime, model, &field.layout, NULL, &coupler));
        assert_ok(step == 0 ? YOKE_OK : yoke_coupler_restore(coupler, "large"));
        field_fill(&field, 1 + step);
        assert_ok(yoke_coupler_step(coupler, field.data, 1, &advance));
        assert_ok(yoke_coupler_save(coupler, "large"));
        yoke_coupler_destroy(coupler);
    }
    assert_same_bits(&field, &first);
    yoke_model_destroy(model);
    field_free(&first);
    field_free(&field);
}

static double stored_value(struct cell at)
{
    return 1000 * at.component + (double)(100 * at.z + 10 * at.y + at.x);
}

/* One rank saved it, after four steps of 0.25 at which the field was stored_value + step / 8. Here the last
 * rank has that block. */
void a_stored_history_still_opens(void **state)
{
    (void)state;
    struct toy toy = flat_toy(KEEP_FIRST, YOKE_FLOAT32, 3, 8);
    struct field field = field_create((yoke_field_layout){{is_last_rank() ? 5 : 0, 2, 3}, .components = 2});
    const yoke_coupler_options stored = {
        .interval = 3, .offset = (const double[]){1, 2}, .scale = (const double[]){2, 4}};
    yoke_model *model = model_of(&toy);
    yoke_coupler *coupler;
    assert_ok(yoke_coupler_create(runtime, model, &field.layout, &stored, &coupler));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tests/coupler/data/version-1.yoke", getenv("YOKE_SOURCE_DIR"));
    assert_ok(yoke_coupler_restore(coupler, path));
    field_fill(&field, 0);
    yoke_advance advance;
    for (int step = 4; step <= 6; step++) {
        assert_ok(yoke_coupler_step(coupler, field.data, 0.25, &advance));
        assert_int_equal(advance.kind, step < 6 ? YOKE_STEP_REGULAR : YOKE_STEP_INFERENCE);
    }
    assert_true(advance.steps == 6 && advance.time == 1.5);
    FOR_CELLS(&field, at)
    {
        assert_true(field_get(&field, at) == stored_value(at));
    }
    yoke_coupler_destroy(coupler);
    yoke_model_destroy(model);
    field_free(&field);
}

static void check_refusal(const struct host *host, yoke_field_layout layout, yoke_coupler_options other,
                          const char *cause)
{
    const struct saved saved = save(host);
    yoke_coupler *coupler;
    assert_ok(yoke_coupler_create(runtime, host->model, &layout, &other, &coupler));
    assert_fails(yoke_coupler_restore_state(coupler, saved.bytes, saved.count), YOKE_ERROR_INPUT, cause);
    assert_fails(yoke_coupler_restore(coupler, "history"), YOKE_ERROR_INPUT, "history: ", cause);
    yoke_coupler_destroy(coupler);
    free(saved.bytes);
}

void another_layout_is_refused(void **state)
{
    (void)state;
    struct host host;
    host_open(&host, MIX, (yoke_coupler_options){0});
    host_step(&host, 0);
    assert_ok(yoke_coupler_save(host.coupler, "history"));
    const yoke_field_layout layout = host.field.layout;
    yoke_field_layout other = layout;
    other.size[0] += is_last_rank(); /* which takes no more cubes */
    check_refusal(&host, other, (yoke_coupler_options){0}, "a block of [5, ");
    other.size[0] = test_rank() == 0 ? 40 : layout.size[0];
    check_refusal(&host, other, (yoke_coupler_options){0}, "this one has [40, 2, 5]");
    other.size[0] = is_last_rank() ? 0 : layout.size[0];
    if (test_ranks() > 1)
        check_refusal(&host, other, (yoke_coupler_options){0}, "saved with cells on");
    other = layout;
    other.components = 1;
    check_refusal(&host, other, (yoke_coupler_options){0}, "components was 2");
    check_refusal(&host, layout, (yoke_coupler_options){.interval = 5}, "interval was 1");
    check_refusal(&host, layout, (yoke_coupler_options){.offset = (const double[]){0, 1}},
                  "offset and scale");
    host_close(&host);
}

static void check_damaged_files(const struct host *host)
{
    assert_ok(yoke_coupler_save(host->coupler, "history"));
    assert_fails(yoke_coupler_save(host->coupler, "absent/history"), YOKE_ERROR_SYSTEM, "absent/history");
    assert_fails(yoke_coupler_restore(host->coupler, "absent"), YOKE_ERROR_INPUT, "absent");
    if (test_rank() == 0) {
        size_t size;
        char *bytes = read_file("history", &size);
        write_file("short", bytes, size - 1);
        write_file("shorter", bytes, 20);
        free(bytes);
    }
    assert_fails(yoke_coupler_restore(host->coupler, "short"), YOKE_ERROR_INPUT, "cut short");
    assert_fails(yoke_coupler_restore(host->coupler, "shorter"), YOKE_ERROR_INPUT, "cut short");
}

void damaged_states_are_refused(void **state)
{
    (void)state;
    struct host host;
    host_open(&host, MIX, (yoke_coupler_options){0});
    host_step(&host, 0);
    const struct saved earlier = save(&host);
    host_step(&host, 1);
    const struct saved present = save(&host);
    assert_fails(yoke_coupler_save_state(host.coupler, present.bytes, present.count - 1), YOKE_ERROR_INPUT,
                 "room");

    const struct {
        int64_t byte;
        const char *cause;
    } flips[] = {{0, "not what a coupler saved"}, {8, "version 0"}, {120, "damaged"}, {200, "damaged"}};
    for (size_t i = 0; i < sizeof flips / sizeof *flips; i++) {
        unsigned char spare = 0,
                      *byte = is_last_rank() ? (unsigned char *)earlier.bytes + flips[i].byte : &spare;
        *byte ^= 1;
        assert_fails(yoke_coupler_restore_state(host.coupler, earlier.bytes, earlier.count), YOKE_ERROR_INPUT,
                     flips[i].cause);
        *byte ^= 1;
    }
    if (test_ranks() > 1)
        assert_fails(yoke_coupler_restore_state(host.coupler, (is_last_rank() ? present : earlier).bytes,
                                                earlier.count),
                     YOKE_ERROR_INPUT, "different steps");
    check_damaged_files(&host);
    assert_state_is(&host, present);
    assert_ok(yoke_coupler_restore_state(host.coupler, earlier.bytes, earlier.count));
    assert_state_is(&host, earlier);
    free(earlier.bytes);
    free(present.bytes);
    host_close(&host);
}
