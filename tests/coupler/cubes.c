/* Cutting and putting back, on seeded layouts, against a reference that goes cube by cube. */
#include "host.h"

#include <float.h>

#define MOST_FRAMES 3

static int draw(uint64_t *seed, int count)
{
    return (int)(next_random(seed) % count);
}

/* What all ranks share. */
struct trial {
    struct toy toy;
    yoke_coupler_options options;
    int components;
    double offset[MOST_COMPONENTS], scale[MOST_COMPONENTS];
};

static yoke_shape sample_shape(int form, int64_t frames, int64_t components, int64_t edge)
{
    const int64_t values = components * edge * edge * edge;
    if (form == 0)
        return frames == 1 ? (yoke_shape){1, {values}} : (yoke_shape){2, {frames, values}};
    if (form == 1)
        return (yoke_shape){2, {frames, values}};
    if (form == 2 && components == 1)
        return (yoke_shape){4, {frames, edge, edge, edge}};
    return (yoke_shape){5, {frames, components, edge, edge, edge}};
}

static struct trial draw_trial(uint64_t seed, enum behaviour behaviour)
{
    const int edge = (const int[]){1, 2, 3, 4, 5, 8}[draw(&seed, 6)], frames = 1 + draw(&seed, MOST_FRAMES);
    struct trial trial = {.components = 1 + draw(&seed, MOST_COMPONENTS)};
    trial.options = (yoke_coupler_options){edge, frames, .joint_components = draw(&seed, 3) == 0};
    const int joint = trial.options.joint_components ? trial.components : 1;
    trial.toy = (struct toy){behaviour, draw(&seed, 2), .frames = frames};
    trial.toy.input = sample_shape(draw(&seed, 4), frames, joint, edge);
    const int forecast_frames = 1 + draw(&seed, 3);
    trial.toy.output = sample_shape(draw(&seed, 4), forecast_frames, joint, edge);
    for (int i = 0; i < trial.components; i++) {
        trial.offset[i] = draw(&seed, 20) / 10.0 - 1;
        trial.scale[i] = (draw(&seed, 20) - 9.5) / 3;
    }
    return trial;
}

/* Some rank always has cells. */
static struct field draw_field(uint64_t seed, const struct trial *trial, yoke_type type)
{
    const bool may_be_empty = (int)(seed % test_ranks()) != test_rank();
    seed = 1000 + 8 * seed + test_rank();
    const int edge = (int)trial->options.cube;
    yoke_field_layout layout = {.components = trial->components, .type = type, .interleaved = draw(&seed, 2)};
    for (int axis = 0; axis < 3; axis++) {
        layout.size[axis] = edge + draw(&seed, (axis == 0 ? 4 : 2) * edge + 1);
        layout.ghosts_before[axis] = draw(&seed, 3);
        layout.ghosts_after[axis] = draw(&seed, 3);
    }
    if (may_be_empty && draw(&seed, 4) == 0)
        layout.size[draw(&seed, 3)] = 0;
    if (draw(&seed, 2))
        return field_create(layout);
    int order[4] = {0};
    for (int i = 1; i < 4; i++) {
        const int place = draw(&seed, i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    struct field field = field_arranged(layout, order, draw(&seed, 3));
    memcpy(field.layout.stride, field.stride, sizeof field.stride);
    field.layout.component_stride = field.component_stride;
    return field;
}

/* Each frame comes in another array, and by turns as one array and as components. */
static void feed(yoke_model *model, const yoke_coupler_options *options, struct field *frames)
{
    yoke_coupler *coupler;
    assert_ok(yoke_coupler_create(runtime, model, &frames->layout, options, &coupler));
    static int turn;
    for (struct field *field = frames; field < frames + options->frames; field++) {
        void *components[MOST_COMPONENTS];
        for (int i = 0; i < field->layout.components; i++)
            components[i] = field->data + i * field->component_stride * yoke_type_bytes(field->layout.type);
        yoke_advance advance;
        assert_ok(turn++ % 2 ? yoke_coupler_step(coupler, field->data, 1, &advance)
                             : yoke_coupler_step_components(coupler, components, 1, &advance));
        assert_int_equal(advance.steps > 0, field == frames + options->frames - 1);
    }
    yoke_coupler_destroy(coupler);
}

static void add_extremes(const struct field *field, uint64_t seed)
{
    const bool wide = field->layout.type == YOKE_FLOAT64;
    const double extremes[] = {-0.0, wide ? DBL_MAX : FLT_MAX, wide ? -DBL_TRUE_MIN : -FLT_TRUE_MIN};
    FOR_CELLS(field, at)
    {
        const int choice = draw(&seed, 30);
        if (choice < 3)
            field_set(field, at, extremes[choice]);
    }
}

/* The first frame must come back into the last one's array, so doing nothing would not pass. */
void cutting_and_putting_back_is_the_identity(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct trial trial = draw_trial(seed, KEEP_FIRST);
        const yoke_type type = trial.toy.type == YOKE_FLOAT64 ? (seed + test_rank()) % 2 : YOKE_FLOAT32;
        struct field frames[MOST_FRAMES];
        for (int i = 0; i < MOST_FRAMES; i++) {
            frames[i] = draw_field(seed, &trial, type);
            field_fill(&frames[i], 3 * seed + i);
            add_extremes(&frames[i], seed + i);
        }
        struct field first = field_copy(frames);
        yoke_model *model = model_of(&trial.toy);
        feed(model, &trial.options, frames);
        assert_same_bits(&frames[trial.options.frames - 1], &first);
        yoke_model_destroy(model);
        field_free(&first);
        for (int i = 0; i < MOST_FRAMES; i++)
            field_free(&frames[i]);
    }
}

static int64_t cube_count(int64_t cells, int64_t edge)
{
    return (int64_t)ceil((double)cells / (double)edge);
}

/* As NumPy's linspace(0, cells - edge, count, dtype=int), but for its rounding. */
static int64_t cube_start(int64_t cells, int64_t edge, int64_t cube)
{
    return cube == 0 ? 0 : (int64_t)((double)(cube * (cells - edge)) / (double)(cube_count(cells, edge) - 1));
}

struct reference {
    const struct trial *trial;
    const struct field *frames;
    yoke_model *transformer; /* NULL: mixed() */
    struct field sums, counts;
};

static void add_sample(struct reference *reference, struct cell corner)
{
    const struct trial *trial = reference->trial;
    const int64_t edge = trial->options.cube, frames = trial->options.frames;
    const int64_t values = (trial->options.joint_components ? trial->components : 1) * edge * edge * edge;
    struct cell cells[values];
    double history[frames * values];
    float narrow[frames * values], forecast[2 * values];
    for (int64_t i = 0; i < values; i++)
        cells[i] = (struct cell){corner.component + (int)(i / edge / edge / edge), corner.x + i % edge,
                                 corner.y + i / edge % edge, corner.z + i / edge / edge % edge};
    for (int64_t i = 0; i < frames * values; i++) {
        const struct cell at = cells[i % values];
        history[i] = (field_get(&reference->frames[i / values], at) - trial->offset[at.component]) /
                     trial->scale[at.component];
        narrow[i] = (float)history[i];
    }
    if (reference->transformer)
        assert_ok(yoke_model_forecast(reference->transformer, narrow, 1, frames, 2, forecast));
    for (int64_t i = 0; i < values; i++) {
        const struct cell at = cells[i];
        const double value =
            reference->transformer ? forecast[values + i] : mixed(history, frames, values, i);
        field_set(&reference->sums, at,
                  field_get(&reference->sums, at) + value * trial->scale[at.component] +
                      trial->offset[at.component]);
        field_set(&reference->counts, at, field_get(&reference->counts, at) + 1);
    }
}

static void forecast_cube_by_cube(struct reference *reference)
{
    const yoke_coupler_options *options = &reference->trial->options;
    const int64_t *size = reference->frames->layout.size, edge = options->cube;
    const struct field cubes = {
        .layout = {{cube_count(size[0], edge), cube_count(size[1], edge), cube_count(size[2], edge)},
                   .components = options->joint_components ? 1 : reference->trial->components}};
    reference->sums = field_create((yoke_field_layout){
        {size[0], size[1], size[2]}, .components = reference->trial->components, .type = YOKE_FLOAT64});
    memset(reference->sums.data, 0, reference->sums.values * sizeof(double));
    reference->counts = field_copy(&reference->sums);
    FOR_CELLS(&cubes, cube)
    {
        add_sample(reference,
                   (struct cell){cube.component, cube_start(size[0], edge, cube.x),
                                 cube_start(size[1], edge, cube.y), cube_start(size[2], edge, cube.z)});
    }
}

/* Returns the forecast. */
static struct field check_trial(struct trial *trial, const struct field *shape, yoke_model *model,
                                yoke_model *transformer, double tolerance)
{
    struct field frames[MOST_FRAMES];
    for (int i = 0; i < MOST_FRAMES; i++) {
        frames[i] = field_copy(shape);
        field_fill(&frames[i], i);
    }
    struct reference reference = {trial, frames, .transformer = transformer};
    forecast_cube_by_cube(&reference);
    trial->options.offset = trial->offset;
    trial->options.scale = trial->scale;
    feed(model, &trial->options, frames);

    const struct field *last = &frames[trial->options.frames - 1];
    struct field result = field_copy(shape);
    FOR_CELLS(last, at)
    {
        assert_near(field_get(last, at), field_get(&reference.sums, at) / field_get(&reference.counts, at),
                    tolerance);
        field_set(&result, at, field_get(last, at));
    }
    assert_same_bits(last, &result);
    for (int i = 0; i < MOST_FRAMES; i++)
        field_free(&frames[i]);
    field_free(&reference.sums);
    field_free(&reference.counts);
    return result;
}

void forecasts_match_a_reference_in_any_layout(void **state)
{
    (void)state;
    for (uint64_t seed = 100; seed < 140; seed++) {
        struct trial trial = draw_trial(seed, MIX);
        struct field shape = draw_field(seed, &trial, (seed + test_rank()) % 2);
        const bool is_wide = trial.toy.type == YOKE_FLOAT64 && shape.layout.type == YOKE_FLOAT64;
        yoke_model *model = model_of(&trial.toy);
        /* With joint components, values are up to 19 times as large as the field's. */
        struct field result =
            check_trial(&trial, &shape, model, NULL, 64 * (is_wide ? DBL_EPSILON : FLT_EPSILON));
        yoke_model_destroy(model);
        field_free(&result);
        field_free(&shape);
    }
}

void several_cores_give_the_same_bits(void **state)
{
    (void)state;
    struct trial trial = {
        flat_toy(MIX, YOKE_FLOAT32, 2, 512), {.cube = 8, .frames = 2}, 3, {0, 1, 2}, {1, 2, 3}};
    struct field shape =
        field_create((yoke_field_layout){{test_rank() == 0 ? 67 : 8, 45, 41}, .components = 3});
    struct field results[2];
    for (int cores = 2; cores > 0; cores--) {
        restart_runtime(cores);
        yoke_model *model = model_of(&trial.toy);
        results[cores - 1] = check_trial(&trial, &shape, model, NULL, 64 * FLT_EPSILON);
        yoke_model_destroy(model);
    }
    assert_same_bits(&results[0], &results[1]);
    field_free(&results[0]);
    field_free(&results[1]);
    field_free(&shape);
}

void the_transformer_gets_the_cubes(void **state)
{
    (void)state;
    const yoke_model_sizes sizes = {.features = 27,
                                    .width = 16,
                                    .heads = 2,
                                    .encoder_layers = 1,
                                    .decoder_layers = 1,
                                    .encoder_hidden = 16,
                                    .decoder_hidden = 16,
                                    .positions = 8};
    if (test_rank() == 0)
        assert_ok(yoke_model_write_seeded("model.safetensors", &sizes, 1));
    ranks_meet();
    yoke_model *model, *alone;
    assert_ok(yoke_model_load(runtime, "model.safetensors", NULL, &model));
    assert_ok(yoke_model_load(runtime, "model.safetensors", &(yoke_model_options){.local = true}, &alone));
    struct trial trial = {.options = {.cube = 3, .frames = 3}, 2, {0.5, -1}, {2, 0.5}};
    struct field shape = field_of_rank(3), result = check_trial(&trial, &shape, model, alone, 1e-4);

    yoke_coupler *coupler;
    assert_ok(yoke_coupler_create(runtime, model, &shape.layout, NULL, &coupler));
    const yoke_coupler_options *options = yoke_coupler_get_options(coupler);
    assert_true(options->cube == 3 && options->frames == 5 && options->forecast_frames == 2);
    yoke_coupler_destroy(coupler);
    assert_fails(
        yoke_coupler_create(runtime, model, &shape.layout, &(yoke_coupler_options){.frames = 9}, &coupler),
        YOKE_ERROR_INPUT, "9 frames");
    yoke_model_destroy(alone);
    yoke_model_destroy(model);
    field_free(&result);
    field_free(&shape);
}
