/* Draws the fields on a plane through the mesh as a PNG picture. */
#include "output_slice.h"

#include <yoke/image.h>

#include <math.h>
#include <stdlib.h>

enum { PIXELS = 420 * 420, MAX_SIDE = 1000, MIN_SIDE = 40, MAX_PANELS = 8 };

yoke_status slice_open(const yoke_mesh *mesh, int axis, double position, struct slice *slice)
{
    const int right = axis == 0 ? 1 : 0, up = axis == 2 ? 1 : 2;
    const double width = mesh->high[right] - mesh->low[right], height = mesh->high[up] - mesh->low[up];
    const double scale = fmin(sqrt(PIXELS / (width * height)), MAX_SIDE / fmax(width, height));
    *slice = (struct slice){.rows = lround(fmax(scale * height, MIN_SIDE)),
                            .columns = lround(fmax(scale * width, MIN_SIDE))};
    position = isnan(position) || mesh->dimensions == 2 ? (mesh->low[axis] + mesh->high[axis]) / 2 : position;
    if (mesh->dimensions == 3)
        snprintf(slice->place, sizeof slice->place, ", %c = %.4g", 'x' + axis, position);
    /* On a layer of faces, rounding would pick either side from pixel to pixel. */
    position += 1e-9 * (mesh->high[axis] - mesh->low[axis]);
    const int64_t pixels = slice->rows * slice->columns;
    double(*at)[3] = malloc(pixels * sizeof *at);
    slice->cells = malloc(pixels * sizeof *slice->cells);
    for (int64_t row = 0, i = 0; at && row < slice->rows; row++)
        for (int64_t column = 0; column < slice->columns; column++, i++) {
            at[i][axis] = position;
            at[i][right] = mesh->low[right] + width * (column + 0.5) / slice->columns;
            at[i][up] = mesh->high[up] - height * (row + 0.5) / slice->rows;
        }
    const yoke_status status = at && slice->cells
                                   ? yoke_mesh_locate(mesh, pixels, at, slice->cells)
                                   : YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory for the slice");
    free(at);
    return status;
}

static double value_in(const struct output_field *field, int64_t cell)
{
    if (!field->components[1])
        return field->components[0][cell];
    double squared = 0;
    for (int i = 0; i < 3 && field->components[i]; i++)
        squared += field->components[i][cell] * field->components[i][cell];
    return sqrt(squared);
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Leaves out the rarest values, or the pressure at a lid's corners would take up the whole scale. */
static void choose_scale(yoke_panel *panel)
{
    enum { SAMPLES = 4000, LEFT_OUT = 20 };
    float samples[SAMPLES];
    int count = 0;
    for (int i = 0; i < SAMPLES; i++) {
        samples[count] =
            panel->values[(int64_t)(fmod(i * 0.6180339887498949, 1) * panel->rows) * panel->columns +
                          i * panel->columns / SAMPLES];
        count += isfinite(samples[count]) != 0;
    }
    if (count <= 4 * LEFT_OUT)
        return;
    qsort(samples, count, sizeof *samples, compare_floats);
    const float low = samples[LEFT_OUT], high = samples[count - 1 - LEFT_OUT];
    if (low < high && samples[count - 1] - samples[0] > 2 * (high - low)) {
        panel->low = low;
        panel->high = high;
    }
}

yoke_status slice_draw(const struct slice *slice, const char *path, double time,
                       const struct output_field *fields)
{
    const int64_t pixels = slice->rows * slice->columns;
    float *values = malloc(MAX_PANELS * pixels * sizeof *values);
    if (!values)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory for the slice");
    yoke_panel panels[MAX_PANELS];
    char titles[MAX_PANELS][128];
    int count = 0;
    for (const struct output_field *field = fields; field->name && count < MAX_PANELS; field++, count++) {
        float *own = values + count * pixels;
        for (int64_t i = 0; i < pixels; i++)
            own[i] = slice->cells[i] < 0 ? NAN : (float)value_in(field, slice->cells[i]);
        snprintf(titles[count], sizeof titles[count],
                 field->components[1] ? "|%s|, t = %.4g%s" : "%s, t = %.4g%s", field->name, time,
                 slice->place);
        panels[count] =
            (yoke_panel){titles[count], .values = own, .rows = slice->rows, .columns = slice->columns};
        choose_scale(&panels[count]);
    }
    const yoke_status status =
        yoke_picture_write(path, panels, count, 2 * slice->columns > 3 * slice->rows ? 1 : 3);
    free(values);
    return status;
}

void slice_close(struct slice *slice)
{
    free(slice->cells);
}
