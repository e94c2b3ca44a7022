/* Follows a solve's residual: live on a terminal, and afterwards as an SVG plot. */
#include "convergence.h"

#include "shared.h"
#include "svg.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static void keep_point(struct convergence *convergence, struct residual_point point)
{
    if (convergence->count == convergence->capacity) {
        const int64_t capacity = 2 * convergence->capacity + 256;
        struct residual_point *points = reallocarray(convergence->points, capacity, sizeof *points);
        convergence->out_of_memory |= !points;
        if (!points)
            return;
        convergence->points = points;
        convergence->capacity = capacity;
    }
    convergence->points[convergence->count++] = point;
}

void convergence_monitor(void *context, int64_t iteration, double relative_residual)
{
    struct convergence *convergence = context;
    if (convergence->keep_points && isfinite(relative_residual))
        keep_point(convergence, (struct residual_point){iteration, relative_residual});
    const double now = clock_seconds();
    if (now < convergence->shown_at_seconds + 0.1)
        return;
    convergence->shown_at_seconds = now;
    char label[64];
    snprintf(label, sizeof label, "step %-6" PRId64 " residual %.1e", iteration, relative_residual);
    /* The bar counts the digits gained. */
    show_progress(label, (int64_t)fmin(fmax(100 * log(relative_residual) / log(convergence->rtol), 0), 99),
                  100);
}

/* In pixels. */
enum { LEFT = 80, WIDTH = 660, RIGHT = 40, TOP = 70, HEIGHT = 360, BOTTOM = 56 };

struct plot {
    FILE *svg;
    double iterations, lowest, highest; /* the axes' ends; the last two are powers of ten */
};

static double x_at(const struct plot *plot, double iteration)
{
    return LEFT + WIDTH * iteration / plot->iterations;
}

/* An exact zero sits on the lower edge. */
static double y_at(const struct plot *plot, double residual)
{
    return TOP + HEIGHT * fmin((plot->highest - log10(residual)) / (plot->highest - plot->lowest), 1);
}

static void make_room_for(struct plot *plot, int64_t iteration, double residual)
{
    plot->iterations = fmax(plot->iterations, (double)iteration);
    if (residual > 0 && isfinite(residual)) {
        plot->lowest = fmin(plot->lowest, ceil(log10(residual)) - 1);
        plot->highest = fmax(plot->highest, ceil(log10(residual)));
    }
}

static void draw_axes(const struct plot *plot)
{
    const int decades = (int)fmax(1, svg_tick_step(plot->highest - plot->lowest));
    for (int power = (int)ceil(plot->lowest / decades) * decades; power <= plot->highest; power += decades) {
        const double y = y_at(plot, pow(10, power));
        fprintf(plot->svg, "<path d='M%d %.1fh%d' stroke='#e4e4e4'/>", LEFT, y, WIDTH);
        fprintf(plot->svg, "<text x='%d' y='%.1f' text-anchor='end'>1e%d</text>\n", LEFT - 8, y + 4, power);
    }
    const double step = fmax(1, svg_tick_step(plot->iterations));
    for (int tick = 0; tick * step <= plot->iterations; tick++) {
        const double x = x_at(plot, tick * step);
        fprintf(plot->svg, "<path d='M%.1f %dv5' stroke='#555'/>", x, TOP + HEIGHT);
        fprintf(plot->svg, "<text x='%.1f' y='%d' text-anchor='middle'>%.0f</text>\n", x, TOP + HEIGHT + 20,
                tick * step);
    }
    fprintf(plot->svg, "<path d='M%d %dv%dh%d' fill='none' stroke='#555'/>\n", LEFT, TOP, HEIGHT, WIDTH);
    fprintf(plot->svg, "<text x='%d' y='%d' text-anchor='middle'>iteration</text>\n", LEFT + WIDTH / 2,
            TOP + HEIGHT + 42);
    fprintf(plot->svg, "<text transform='translate(22 %d) rotate(-90)' text-anchor='middle'>%s</text>\n",
            TOP + HEIGHT / 2, "|b − A x| / |b|");
}

/* Each pixel's column shows its highest and lowest point, so the picture's size is bounded. */
static void draw_curve(const struct plot *plot, const struct convergence *convergence)
{
    const struct residual_point *points = convergence->points;
    fputs("<polyline fill='none' stroke='#1f6fb5' stroke-width='1.6' stroke-linejoin='round' points='",
          plot->svg);
    for (int64_t next = 0; next < convergence->count;) {
        const int pixel = (int)x_at(plot, (double)points[next].iteration);
        double lowest = INFINITY, highest = 0;
        for (; next < convergence->count && (int)x_at(plot, (double)points[next].iteration) == pixel;
             next++) {
            lowest = fmin(lowest, points[next].residual);
            highest = fmax(highest, points[next].residual);
        }
        fprintf(plot->svg, "%d,%.1f ", pixel, y_at(plot, highest));
        if (lowest < highest)
            fprintf(plot->svg, "%d,%.1f ", pixel, y_at(plot, lowest));
    }
    fputs("'/>\n", plot->svg);
}

static void draw_outcome(const struct plot *plot, double rtol, const yoke_solve_report *report)
{
    const char *colour = report->reason == YOKE_CONVERGED ? "#1b8a3f" : "#c0392b";
    const double y = y_at(plot, rtol);
    fprintf(plot->svg, "<path d='M%d %.1fh%d' stroke='#777' stroke-dasharray='5 4'/>", LEFT, y, WIDTH);
    fprintf(plot->svg, "<text x='%d' y='%.1f' fill='#555'>tolerance</text>\n", LEFT + 8, y - 5);
    if (isfinite(report->relative_residual))
        fprintf(plot->svg, "<circle cx='%.1f' cy='%.1f' r='4' fill='%s'/>\n",
                x_at(plot, (double)report->iterations), y_at(plot, report->relative_residual), colour);
    fprintf(
        plot->svg,
        "<text x='%d' y='50'><tspan fill='#1f6fb5'>— estimate of %s with %s</tspan><tspan dx='24' fill='%s'>"
        "● true residual %.2e at iteration %" PRId64 ": %s</tspan></text>\n",
        LEFT, yoke_method_name(report->method), yoke_preconditioner_name(report->preconditioner), colour,
        report->relative_residual, report->iterations, yoke_reason_name(report->reason));
}

yoke_status convergence_plot(const struct convergence *convergence, const char *title,
                             const yoke_solve_report *report, const char *path)
{
    if (convergence->out_of_memory)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: out of memory for the residuals", path);
    yoke_output *output;
    YOKE_TRY(yoke_output_open(path, &output));
    struct plot plot = {yoke_output_stream(output), .iterations = 1};
    make_room_for(&plot, 0, convergence->rtol);
    make_room_for(&plot, report->iterations, report->relative_residual);
    for (int64_t i = 0; i < convergence->count; i++)
        make_room_for(&plot, convergence->points[i].iteration, convergence->points[i].residual);
    svg_begin(plot.svg, LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM);
    fprintf(plot.svg, "<text x='%d' y='26' font-size='15'>", LEFT);
    svg_text(plot.svg, title);
    fputs("</text>\n", plot.svg);
    draw_axes(&plot);
    draw_curve(&plot, convergence);
    draw_outcome(&plot, convergence->rtol, report);
    fputs("</svg>\n", plot.svg);
    return yoke_output_commit(output);
}
