/* Cuts a block into cubes and puts it together again, row by row, on all of the rank's cores. */
#include "coupler.h"
#include "rows.h"

#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Fewer would not pay for a task. */
#define PART_VALUES (1 << 17)
#define PARTS_PER_WORKER 4
#define SCRATCH_ROWS 3
#define LINE_DOUBLES 8

struct pass {
    const yoke_coupler *coupler;
    const struct sequences *sequences;
    int64_t frame;
    int64_t items; /* that the parts share: rows, or cubes */
    yoke_status (*visit)(const struct pass *pass, int64_t item, double *scratch);
};

/* With a gap, so that cores share no cache line. */
static int64_t part_doubles(const yoke_coupler *coupler)
{
    return SCRATCH_ROWS * coupler->block.axes[0].cells + LINE_DOUBLES;
}

yoke_status cubes_prepare(yoke_coupler *coupler)
{
    int workers;
    yoke_runtime_workers(coupler->runtime, &workers);
    const int64_t useful = 1 + coupler->samples * coupler->frame_values / PART_VALUES;
    const int64_t most = (int64_t)PARTS_PER_WORKER * workers;
    coupler->parts = useful < most ? useful : most;
    coupler->rows = calloc(coupler->parts * part_doubles(coupler), sizeof(double));
    return coupler->rows ? YOKE_OK : NO_MEMORY_FOR_COUPLER;
}

/* Bad values are looked for here, so they must not set off a host's traps. */
static yoke_status run_part(void *context, int64_t part)
{
    const struct pass *pass = context;
    const yoke_coupler *coupler = pass->coupler;
    const int64_t share = (pass->items + coupler->parts - 1) / coupler->parts;
    double *scratch = coupler->rows + part * part_doubles(coupler);
    fenv_t environment;
    feholdexcept(&environment);
    yoke_status status = YOKE_OK;
    for (int64_t item = part * share; status == YOKE_OK && item < (part + 1) * share && item < pass->items;
         item++)
        status = pass->visit(pass, item, scratch);
    fesetenv(&environment);
    return status;
}

static yoke_status run_pass(const char *name, struct pass *pass)
{
    return yoke_runtime_parallel(pass->coupler->runtime, name, pass->coupler->parts, run_part, pass);
}

static struct scaling scaling_of(const yoke_coupler *coupler, int component)
{
    return (struct scaling){coupler->options.offset[component], coupler->options.scale[component]};
}

/* From the value `within` a cube on, striding to the same value of the next cubes. */
static struct strided in_cubes(const struct pass *pass, int component, int64_t cube, int64_t within)
{
    const yoke_coupler *coupler = pass->coupler;
    const struct block *block = &coupler->block;
    const yoke_array *array = &pass->sequences->array;
    const int64_t sample_values = pass->sequences->frames * coupler->frame_values;
    const int64_t component_values = coupler->options.joint_components
                                         ? block->edge * block->edge * block->edge
                                         : block->cubes * sample_values;
    const int64_t index =
        component * component_values + cube * sample_values + pass->frame * coupler->frame_values + within;
    return (struct strided){(char *)array->data + index * yoke_type_bytes(array->type), array->type,
                            sample_values};
}

/* A row of cells along x, and the cubes that it crosses. */
struct row {
    int64_t y, z;
    struct cover along_y, along_z;
};

/* Rows are counted in bundles of a cube's section, so that a line of cubes is finished while it is cached. */
static struct row row_at(const struct block *block, int64_t index)
{
    const int64_t edge = block->edge, along_y = block->axes[1].cells, along_z = block->axes[2].cells;
    const int64_t first_z = index / (edge * along_y) * edge, in_layer = index - first_z * along_y;
    const int64_t depth = along_z - first_z < edge ? along_z - first_z : edge;
    const int64_t first_y = in_layer / (edge * depth) * edge, in_bundle = in_layer - first_y * depth;
    const int64_t height = along_y - first_y < edge ? along_y - first_y : edge;
    const int64_t y = first_y + in_bundle % height, z = first_z + in_bundle / height;
    return (struct row){y, z, cover_of(&block->axes[1], block->edge, y),
                        cover_of(&block->axes[2], block->edge, z)};
}

static struct strided row_in_cubes(const struct pass *pass, int component, const struct row *row,
                                   int64_t cube_y, int64_t cube_z)
{
    const struct axis *axes = pass->coupler->block.axes;
    const int64_t edge = pass->coupler->block.edge;
    return in_cubes(pass, component, (cube_z * axes[1].cubes + cube_y) * axes[0].cubes,
                    ((row->z - axes[2].starts[cube_z]) * edge + row->y - axes[1].starts[cube_y]) * edge);
}

static struct strided row_in_field(const yoke_coupler *coupler, int component, const struct row *row)
{
    const struct block *block = &coupler->block;
    const int64_t index = block->first_cell + row->y * block->axes[1].stride + row->z * block->axes[2].stride;
    return (struct strided){coupler->fields[component] + index * yoke_type_bytes(block->type), block->type,
                            block->axes[0].stride};
}

static yoke_status refuse_row(const yoke_coupler *coupler, int component, const struct row *row)
{
    struct strided cell = row_in_field(coupler, component, row);
    int64_t x = 0;
    double value;
    for (; row_load(cell, 1, scaling_of(coupler, component), coupler->history.array.type, &value); x++)
        cell.first = (char *)cell.first + cell.stride * yoke_type_bytes(cell.type);
    row_load(cell, 1, (struct scaling){0, 1}, cell.type, &value);
    return YOKE_FAIL(YOKE_ERROR_NUMERICAL,
                     "component %d of the field is %g%s in cell (%" PRId64 ", %" PRId64 ", %" PRId64
                     "), counting from 0 without ghosts",
                     component, value, isfinite(value) ? ", too large for the model," : "", x, row->y,
                     row->z);
}

static yoke_status cut_row(const struct pass *pass, int64_t index, double *values)
{
    const yoke_coupler *coupler = pass->coupler;
    const struct block *block = &coupler->block;
    const struct row row = row_at(block, index);
    for (int component = 0; component < block->components; component++) {
        if (!row_load(row_in_field(coupler, component, &row), block->axes[0].cells,
                      scaling_of(coupler, component), coupler->history.array.type, values))
            return refuse_row(coupler, component, &row);
        for (int64_t z = row.along_z.first; z <= row.along_z.last; z++)
            for (int64_t y = row.along_y.first; y <= row.along_y.last; y++)
                row_spread(values, block, row_in_cubes(pass, component, &row, y, z));
    }
    return YOKE_OK;
}

static int64_t row_count(const yoke_coupler *coupler)
{
    return coupler->block.axes[1].cells * coupler->block.axes[2].cells;
}

yoke_status cubes_cut(yoke_coupler *coupler, int64_t frame)
{
    return run_pass("cut", &(struct pass){coupler, &coupler->history, frame, row_count(coupler), cut_row});
}

static yoke_status check_cube(const struct pass *pass, int64_t cube, double *scratch)
{
    (void)scratch;
    const struct block *block = &pass->coupler->block;
    const struct axis *axes = block->axes;
    for (int component = 0; component < block->components; component++)
        if (!row_fits(in_cubes(pass, component, cube, 0), block->edge * block->edge * block->edge,
                      scaling_of(pass->coupler, component), block->type))
            return YOKE_FAIL(
                YOKE_ERROR_NUMERICAL,
                "the forecast of component %d is not finite in the cube that starts at cell (%" PRId64
                ", %" PRId64 ", %" PRId64 ")",
                component, axes[0].starts[cube % axes[0].cubes],
                axes[1].starts[cube / axes[0].cubes % axes[1].cubes],
                axes[2].starts[cube / axes[0].cubes / axes[1].cubes]);
    return YOKE_OK;
}

yoke_status cubes_check_forecast(yoke_coupler *coupler)
{
    return run_pass("check", &(struct pass){coupler, &coupler->forecast, coupler->forecast.frames - 1,
                                            coupler->block.cubes, check_cube});
}

/* The row as one layer of cubes has it. It takes room for two rows. */
static void gather_layer(const struct pass *pass, int component, const struct row *row, int64_t cube_z,
                         double *values)
{
    const struct block *block = &pass->coupler->block;
    row_gather(row_in_cubes(pass, component, row, row->along_y.first, cube_z), block, values);
    if (row->along_y.last == row->along_y.first)
        return;
    double *other = values + block->axes[0].cells;
    row_gather(row_in_cubes(pass, component, row, row->along_y.last, cube_z), block, other);
    row_average(values, other, block->axes[0].cells);
}

/* Means of pairs, along x, y and z in turn, give the mean over all the cubes that hold a cell. */
static yoke_status put_row(const struct pass *pass, int64_t index, double *values)
{
    const yoke_coupler *coupler = pass->coupler;
    const struct row row = row_at(&coupler->block, index);
    const int64_t cells = coupler->block.axes[0].cells;
    for (int component = 0; component < coupler->block.components; component++) {
        gather_layer(pass, component, &row, row.along_z.first, values);
        if (row.along_z.last != row.along_z.first) {
            gather_layer(pass, component, &row, row.along_z.last, values + cells);
            row_average(values, values + cells, cells);
        }
        row_store(values, cells, scaling_of(coupler, component), row_in_field(coupler, component, &row));
    }
    return YOKE_OK;
}

/* The other ranks are writing their fields too, so if StarPU refuses the tasks, this thread does the work. */
void cubes_put_back(yoke_coupler *coupler)
{
    struct pass pass = {coupler, &coupler->forecast, coupler->forecast.frames - 1, row_count(coupler),
                        put_row};
    if (run_pass("put_back", &pass) != YOKE_OK)
        for (int64_t part = 0; part < coupler->parts; part++)
            run_part(&pass, part);
}
