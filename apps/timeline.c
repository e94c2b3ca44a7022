/* Draws a trace as an SVG timeline. Names are text, so they can be searched and copied. */
#include "timeline.h"

#include "svg.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* In pixels. */
enum { LEFT = 130, PLOT = 1000, RIGHT = 90, TOP = 64, LINE = 20, CHARACTER = 7 };

struct canvas {
    const yoke_trace *trace;
    const struct trace_totals *totals;
    FILE *svg;
    int row, bottom; /* a worker's height; where the last one ends */
};

static double x_at(const struct canvas *canvas, double seconds)
{
    const struct trace_totals *totals = canvas->totals;
    const double share = totals->seconds > 0 ? (seconds - totals->start_seconds) / totals->seconds : 0;
    return LEFT + PLOT * fmin(fmax(share, 0), 1);
}

static void draw_axis(const struct canvas *canvas)
{
    const double seconds = canvas->totals->seconds;
    if (seconds <= 0)
        return;
    const double step = svg_tick_step(seconds);
    for (int tick = 0; tick * step <= seconds; tick++) {
        const double x = LEFT + PLOT * tick * step / seconds;
        fprintf(canvas->svg, "<path d='M%.1f %dv5' stroke='#555'/>", x, canvas->bottom);
        fprintf(canvas->svg, "<text x='%.1f' y='%d' text-anchor='middle'>%g %s</text>\n", x,
                canvas->bottom + LINE, tick * step * (seconds < 2 ? 1e3 : 1), seconds < 2 ? "ms" : "s");
    }
}

/* Of "yoke: kernel: alpha 0.3 (reason)", there is room for "alpha 0.3". The rest shows on hovering. */
static void shorten(const char *text, char *label, size_t size)
{
    for (const char *colon; (colon = strstr(text, ": "));)
        text = colon + 2;
    const char *reason = strstr(text, " (");
    const size_t length = reason ? (size_t)(reason - text) : strlen(text);
    snprintf(label, size, "%.*s", length < size ? (int)length : 0, text);
}

static void draw_events(const struct canvas *canvas)
{
    const yoke_trace *trace = canvas->trace;
    bool marked[PLOT + 1] = {0};
    if (trace->event_count > 0)
        fprintf(canvas->svg, "<text x='%d' y='%d' text-anchor='end'>events</text>\n", LEFT - 10, TOP - 6);
    double label_end = 0;
    for (const yoke_trace_event *event = trace->events; event < trace->events + trace->event_count; event++) {
        const double x = x_at(canvas, event->seconds);
        if (marked[(int)x - LEFT])
            continue;
        marked[(int)x - LEFT] = true;
        fprintf(canvas->svg, "<path d='M%.1f %dl-4 -9h8z' fill='#333'><title>", x, TOP - 3);
        svg_text(canvas->svg, event->text);
        fputs("</title></path>\n", canvas->svg);
        char label[64];
        shorten(event->text, label, sizeof label);
        const double width = (double)CHARACTER * strlen(label);
        if (x < label_end || x + width > LEFT + PLOT + RIGHT)
            continue;
        label_end = x + width;
        fprintf(canvas->svg, "<text x='%.1f' y='%d' font-size='11'>", x - 4, TOP - 17);
        svg_text(canvas->svg, label);
        fputs("</text>\n", canvas->svg);
    }
}

static const char *ink_on(uint32_t colour)
{
    const double brightness = 0.3 * (colour >> 16) + 0.59 * (colour >> 8 & 0xff) + 0.11 * (colour & 0xff);
    return brightness < 140 ? "white" : "black";
}

static void draw_task(const struct canvas *canvas, const yoke_trace_task *task, double x, double width, int y)
{
    const yoke_trace_kernel *kernel = &canvas->trace->kernels[task->kernel];
    /* A wide task leaves a hairline, so that it stands apart from the next. */
    fprintf(canvas->svg, "<rect x='%.2f' y='%d' width='%.2f' height='%d' fill='#%06" PRIx32 "'><title>", x, y,
            width > 4 ? width - 0.6 : width, canvas->row - 2, kernel->colour);
    svg_text(canvas->svg, kernel->name);
    fprintf(canvas->svg, ": %.4g ms</title></rect>\n", 1e3 * (task->end_seconds - task->start_seconds));
    if (width < CHARACTER * (strlen(kernel->name) + 1.0) || canvas->row < LINE)
        return;
    fprintf(canvas->svg, "<text x='%.1f' y='%d' text-anchor='middle' fill='%s'>", x + width / 2,
            y + canvas->row / 2 + 3, ink_on(kernel->colour));
    svg_text(canvas->svg, kernel->name);
    fputs("</text>\n", canvas->svg);
}

/* A task thinner than half a pixel is drawn only if it covers a multiple of that. The picture is then a fair
 * sample of what ran, and its size is bounded however many tasks there were. */
static void draw_tasks(const struct canvas *canvas)
{
    const double grain = 0.5;
    const yoke_trace *trace = canvas->trace;
    for (const yoke_trace_task *task = trace->tasks; task < trace->tasks + trace->task_count; task++) {
        const double left = x_at(canvas, task->start_seconds), right = x_at(canvas, task->end_seconds);
        const double sample = ceil(left / grain) * grain;
        const int y = TOP + task->worker * canvas->row;
        if (right - left >= grain)
            draw_task(canvas, task, left, right - left, y);
        else if (sample < right || trace->task_count <= PLOT)
            draw_task(canvas, task, sample - grain / 2, grain, y);
    }
}

static void draw_workers(const struct canvas *canvas)
{
    for (int worker = 0; worker < canvas->trace->worker_count; worker++) {
        const int y = TOP + worker * canvas->row, baseline = y + canvas->row / 2 + 3;
        const double busy = canvas->totals->workers[worker].busy_seconds;
        fprintf(canvas->svg, "<rect x='%d' y='%d' width='%d' height='%d' fill='#eee'/>", LEFT, y, PLOT,
                canvas->row - 2);
        fprintf(canvas->svg, "<text x='%d' y='%d' text-anchor='end'>", LEFT - 10, baseline);
        svg_text(canvas->svg, canvas->trace->workers[worker]);
        fprintf(canvas->svg, "</text><text x='%d' y='%d'>%.0f %% busy</text>\n", LEFT + PLOT + 8, baseline,
                busy > 0 ? 100 * busy / canvas->totals->seconds : 0);
    }
}

static void draw_legend(const struct canvas *canvas)
{
    for (int kernel = 0; kernel < canvas->trace->kernel_count; kernel++) {
        const int y = canvas->bottom + (kernel + 2) * LINE;
        const struct total *total = &canvas->totals->kernels[kernel];
        fprintf(canvas->svg, "<rect x='%d' y='%d' width='14' height='14' fill='#%06" PRIx32 "'/>", LEFT, y,
                canvas->trace->kernels[kernel].colour);
        fprintf(canvas->svg, "<text x='%d' y='%d'>", LEFT + 22, y + 11);
        svg_text(canvas->svg, canvas->trace->kernels[kernel].name);
        fprintf(canvas->svg, "<tspan fill='#666' dx='10'>%" PRId64 " × %.4g ms</tspan></text>\n",
                total->tasks, 1e3 * total->busy_seconds / total->tasks);
    }
}

void write_timeline(const yoke_trace *trace, const struct trace_totals *totals, FILE *svg)
{
    const int row = trace->worker_count <= 24 ? 34 : 14;
    const struct canvas canvas = {trace, totals, svg, row, TOP + row * trace->worker_count};
    const int width = LEFT + PLOT + RIGHT, height = canvas.bottom + (trace->kernel_count + 3) * LINE;
    svg_begin(svg, width, height);
    fprintf(svg, "<text x='%d' y='22' font-size='15'>%" PRId64 " tasks in %.4g s</text>\n", LEFT,
            trace->task_count, totals->seconds);
    draw_workers(&canvas);
    draw_tasks(&canvas);
    draw_events(&canvas);
    draw_axis(&canvas);
    draw_legend(&canvas);
    fputs("</svg>\n", svg);
}
