/* A host's fields and models for the coupler's tests. */
#include "host.h"

yoke_runtime *runtime;

void restart_runtime(int cores)
{
    assert_ok(yoke_runtime_destroy(runtime));
    assert_ok(
        yoke_runtime_create(&(yoke_runtime_options){"cpu", .cores = cores, .join_launcher = true}, &runtime));
}

int start_runtime(void **state)
{
    (void)state;
    restart_runtime(1);
    return 0;
}

int stop_runtime(void **state)
{
    (void)state;
    return yoke_runtime_destroy(runtime);
}

static double get(yoke_type type, const void *values, int64_t i)
{
    return type == YOKE_FLOAT64 ? ((const double *)values)[i] : ((const float *)values)[i];
}

static void set(yoke_type type, void *values, int64_t i, double value)
{
    if (type == YOKE_FLOAT64)
        ((double *)values)[i] = value;
    else
        ((float *)values)[i] = (float)value;
}

static size_t bytes_of(const struct field *field)
{
    return field->values * yoke_type_bytes(field->layout.type);
}

struct field field_arranged(yoke_field_layout layout, const int order[4], int padding)
{
    struct field field = {layout, .values = 1};
    for (int i = 0; i < 4; i++) {
        const int axis = order[i];
        *(axis < 3 ? &field.stride[axis] : &field.component_stride) = field.values;
        field.values *= axis < 3 ? layout.ghosts_before[axis] + layout.size[axis] + layout.ghosts_after[axis]
                                 : layout.components;
        field.values += padding;
    }
    field.data = malloc(bytes_of(&field) + 1);
    require(field.data, "no memory");
    memset(field.data, 0xff, bytes_of(&field));
    return field;
}

struct field field_create(yoke_field_layout layout)
{
    return field_arranged(layout, layout.interleaved ? (int[]){3, 0, 1, 2} : (int[]){0, 1, 2, 3}, 0);
}

struct field field_of_rank(int64_t edge)
{
    const int rank = test_rank();
    const bool is_empty = rank == 1 && test_ranks() > 2;
    return field_create((yoke_field_layout){{2 * edge + 1, is_empty ? 0 : edge + rank, 3 * edge - 1},
                                            {1, 0, 2},
                                            {1, 1, 0},
                                            .components = 2,
                                            .type = YOKE_FLOAT64});
}

struct field field_copy(const struct field *field)
{
    struct field copy = *field;
    copy.data = malloc(bytes_of(field) + 1);
    require(copy.data, "no memory");
    memcpy(copy.data, field->data, bytes_of(field));
    return copy;
}

void field_free(struct field *field)
{
    free(field->data);
}

static int64_t index_of(const struct field *field, struct cell at)
{
    const int64_t *ghosts = field->layout.ghosts_before;
    return at.component * field->component_stride + (at.x + ghosts[0]) * field->stride[0] +
           (at.y + ghosts[1]) * field->stride[1] + (at.z + ghosts[2]) * field->stride[2];
}

double field_get(const struct field *field, struct cell at)
{
    return get(field->layout.type, field->data, index_of(field, at));
}

void field_set(const struct field *field, struct cell at, double value)
{
    set(field->layout.type, field->data, index_of(field, at), value);
}

uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (*state ^ *state >> 29) >> 11;
}

void field_fill(const struct field *field, uint64_t seed)
{
    seed = 8 * seed + test_rank();
    FOR_CELLS(field, at)
    {
        field_set(field, at, ldexp((double)next_random(&seed), -52) - 1);
    }
}

void assert_same_bits(const struct field *a, const struct field *b)
{
    assert_int_equal(bytes_of(a), bytes_of(b));
    assert_int_equal(memcmp(a->data, b->data, bytes_of(a)), 0);
}

struct toy flat_toy(enum behaviour behaviour, yoke_type type, int64_t frames, int64_t values)
{
    return (struct toy){behaviour, type, {2, {frames, values}}, {2, {2, values}}, .frames = frames};
}

double mixed(const double *history, int64_t frames, int64_t values, int64_t i)
{
    double sum = (double)(i % 7) / 8 + history[values - 1 - i] / 4;
    for (int64_t frame = 0; frame < frames; frame++)
        sum += history[frame * values + i] * (double)(frame + 1) / 8;
    return sum;
}

static yoke_status run_sample(const struct toy *toy, const yoke_batch *batch, int64_t sample)
{
    const int64_t inputs = yoke_shape_count(&toy->input), outputs = yoke_shape_count(&toy->output);
    const int64_t values = inputs / toy->frames;
    double history[inputs];
    memset(history, 0, sizeof history);
    for (int64_t i = 0; i < inputs; i++)
        history[i] = get(toy->type, batch->inputs->data, sample * inputs + i);
    const double *kept = history + (toy->behaviour == KEEP_LAST ? inputs - values : 0);
    for (int64_t i = values - outputs; i < values; i++)
        set(toy->type, batch->outputs->data, (sample + 1) * outputs - values + i,
            i < 0                   ? NAN
            : toy->behaviour == MIX ? mixed(history, toy->frames, values, i)
                                    : kept[i]);
    if (get(toy->type, batch->inputs->data, (sample + 1) * inputs - 1) != MARK)
        return YOKE_OK;
    set(toy->type, batch->outputs->data, (sample + 1) * outputs - 1, toy->spoilt);
    return toy->fails ? YOKE_FAIL(YOKE_ERROR_SYSTEM, "the model met its mark") : YOKE_OK;
}

static yoke_status run_toy(void *context, const yoke_batch *batch)
{
    for (int64_t sample = 0; sample < batch->samples; sample++)
        YOKE_TRY(run_sample(context, batch, sample));
    return YOKE_OK;
}

yoke_model *model_of(struct toy *toy)
{
    const yoke_port input = {"past", toy->type, toy->input}, output = {"future", toy->type, toy->output};
    yoke_model *model;
    assert_ok(yoke_model_create(
        runtime, &(yoke_model_definition){"toy", {1, 1, &input, &output}, toy, .run[YOKE_CPU] = run_toy},
        NULL, &model));
    return model;
}

void host_open(struct host *host, enum behaviour behaviour, yoke_coupler_options options)
{
    *host = (struct host){flat_toy(behaviour, YOKE_FLOAT64, 3, 8), .field = field_of_rank(2)};
    host->model = model_of(&host->toy);
    assert_ok(yoke_coupler_create(runtime, host->model, &host->field.layout, &options, &host->coupler));
}

void host_close(struct host *host)
{
    yoke_coupler_destroy(host->coupler);
    yoke_model_destroy(host->model);
    field_free(&host->field);
}

yoke_advance host_step(struct host *host, uint64_t seed)
{
    yoke_advance advance;
    field_fill(&host->field, seed);
    assert_ok(yoke_coupler_step(host->coupler, host->field.data, 1 / (double)(seed + 3), &advance));
    return advance;
}

bool is_last_rank(void)
{
    return test_rank() == test_ranks() - 1;
}
