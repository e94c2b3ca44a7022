/* Lays out fields of numbers as coloured panels, each with a title and a labelled scale. */
#include <yoke/image.h>

#include "src/io/canvas.h"
#include "src/io/input.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIELD_SIDE = 400,      /* smaller fields are magnified to about this, by a whole number */
    MAX_FIELD_SIDE = 1024, /* larger ones are thinned out */
    MIN_BAR_HEIGHT = 160,
    MARGIN = 14,
    TITLE_HEIGHT = 2 * MARGIN + CAPITAL_HEIGHT,
    BAR_WIDTH = 18,
    TICK = 5,
    LABEL_CHARACTERS = 8,
    SCALE_WIDTH = MARGIN + BAR_WIDTH + 2 * TICK + LABEL_CHARACTERS * CHARACTER_WIDTH,
    STOPS = 5
};

static const struct colour ink = {32, 32, 32}, grey = {150, 150, 150};
static const struct colour ramps[2][STOPS] = {
    {{8, 6, 28}, {88, 24, 112}, {184, 56, 82}, {246, 142, 24}, {252, 250, 176}},
    {{20, 56, 128}, {96, 156, 208}, {250, 250, 250}, {226, 122, 92}, {128, 12, 32}}};

static struct colour colour_at(const yoke_panel *panel, double fraction)
{
    if (!isfinite(fraction))
        return grey;
    const double place = fmin(fmax(fraction, 0), 1) * (STOPS - 1);
    const int stop = (int)fmin(place, STOPS - 2);
    const struct colour a = ramps[panel->diverging][stop], b = ramps[panel->diverging][stop + 1];
    const double t = place - stop;
    return (struct colour){lround(a.red + t * (b.red - a.red)), lround(a.green + t * (b.green - a.green)),
                           lround(a.blue + t * (b.blue - a.blue))};
}

static yoke_panel with_range(yoke_panel panel)
{
    if (panel.low != 0 || panel.high != 0)
        return panel;
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < panel.rows * panel.columns; i++)
        if (isfinite(panel.values[i])) {
            low = fmin(low, panel.values[i]);
            high = fmax(high, panel.values[i]);
        }
    if (low > high)
        low = high = 0;
    panel.high = panel.diverging ? fmax(high, -low) : high;
    panel.low = panel.diverging ? -panel.high : low;
    if (panel.low == panel.high) {
        const double room = fmax(1, fabs(panel.high) / 2);
        panel.low -= room;
        panel.high += room;
    }
    return panel;
}

static struct box field_size(const yoke_panel *panel)
{
    const double side = fmax(panel->rows, panel->columns);
    const double zoom = side > MAX_FIELD_SIDE ? MAX_FIELD_SIDE / side : fmax(1, round(FIELD_SIDE / side));
    return (struct box){0, 0, (int)ceil(zoom * panel->columns), (int)ceil(zoom * panel->rows)};
}

static void draw_outline(const struct canvas *canvas, struct box box)
{
    canvas_fill(canvas, (struct box){box.x - 1, box.y - 1, box.width + 2, box.height + 2}, ink);
}

/* Ticks are 1, 2 or 5 times a power of ten apart. */
static void draw_scale(const struct canvas *canvas, const yoke_panel *panel, struct box bar)
{
    draw_outline(canvas, bar);
    for (int y = 0; y < bar.height; y++)
        canvas_fill(canvas, (struct box){bar.x, bar.y + y, bar.width, 1},
                    colour_at(panel, 1 - y / (bar.height - 1.0)));
    const double span = panel->high - panel->low, least = span / 7, power = pow(10, floor(log10(least)));
    const double step = power * (least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
    for (int tick = 0; tick <= 7; tick++) {
        const double value = (ceil(panel->low / step - 1e-9) + tick) * step + 0.0; /* never -0 */
        if (!(value <= panel->high + 1e-9 * step))
            break;
        const int y = bar.y + (int)lround((panel->high - value) / span * (bar.height - 1));
        char label[32];
        for (int digits = 6;
             snprintf(label, sizeof label, "%.*g", digits, value) > LABEL_CHARACTERS && digits > 1;)
            digits--;
        canvas_fill(canvas, (struct box){bar.x + bar.width, y, TICK, 1}, ink);
        canvas_text(canvas, bar.x + bar.width + 2 * TICK, y - CAPITAL_HEIGHT / 2, label, sizeof label);
    }
}

static void draw_panel(const struct canvas *canvas, const yoke_panel *panel, struct box room)
{
    struct box field = field_size(panel);
    field.x = room.x + MARGIN;
    field.y = room.y + TITLE_HEIGHT;
    draw_outline(canvas, field);
    for (int64_t y = 0; y < field.height; y++)
        for (int64_t x = 0; x < field.width; x++) {
            const float value = panel->values[y * panel->rows / field.height * panel->columns +
                                              x * panel->columns / field.width];
            canvas->pixels[(field.y + y) * canvas->width + field.x + x] =
                colour_at(panel, (value - panel->low) / (panel->high - panel->low));
        }
    const struct box bar = {room.x + room.width - SCALE_WIDTH + MARGIN, field.y, BAR_WIDTH,
                            room.height - TITLE_HEIGHT - MARGIN};
    draw_scale(canvas, panel, bar);
    canvas_text(canvas, field.x, room.y + MARGIN, panel->title, (bar.x - field.x) / CHARACTER_WIDTH - 1);
    canvas_text(canvas, bar.x, room.y + MARGIN, panel->unit, (SCALE_WIDTH - MARGIN) / CHARACTER_WIDTH);
}

static yoke_status check_panels(const char *path, const yoke_panel *panels, int count, int across)
{
    if (count < 1 || count > YOKE_MAX_PANELS || across < 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s: a picture has 1 to %d panels and at least 1 across, not %d and %d", path,
                         YOKE_MAX_PANELS, count, across);
    for (const yoke_panel *panel = panels; panel < panels + count; panel++) {
        if (!panel->values || panel->rows < 1 || panel->columns < 1)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: panel %td has no values", path, panel - panels);
        if ((panel->low != 0 || panel->high != 0) &&
            !(panel->low < panel->high && isfinite(panel->high - panel->low)))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: panel %td cannot have a scale from %g to %g", path,
                             panel - panels, panel->low, panel->high);
    }
    return YOKE_OK;
}

yoke_status yoke_picture_write(const char *path, const yoke_panel *panels, int count, int across)
{
    YOKE_TRY(check_panels(path, panels, count, across));
    across = across < count ? across : count;
    struct box room = {.width = FIELD_SIDE * 3 / 4, .height = MIN_BAR_HEIGHT};
    for (int i = 0; i < count; i++) {
        const struct box field = field_size(&panels[i]);
        room.width = field.width > room.width ? field.width : room.width;
        room.height = field.height > room.height ? field.height : room.height;
    }
    room.width += MARGIN + SCALE_WIDTH;
    room.height += TITLE_HEIGHT + MARGIN;
    struct canvas canvas = {room.width * across, room.height * ((count + across - 1) / across), NULL};
    const size_t bytes = sizeof *canvas.pixels * canvas.width * canvas.height;
    if (!(canvas.pixels = malloc(bytes)))
        return out_of_memory(path);
    memset(canvas.pixels, 255, bytes);
    for (int i = 0; i < count; i++) {
        const yoke_panel panel = with_range(panels[i]);
        draw_panel(&canvas, &panel,
                   (struct box){i % across * room.width, i / across * room.height, room.width, room.height});
    }
    const yoke_status status = canvas_write_png(&canvas, path);
    free(canvas.pixels);
    return status;
}
