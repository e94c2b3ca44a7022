/* Draws time against the CPU share, as SVG. */
#include "bench/simulate/plot.h"

#include <math.h>
#include <stdio.h>

enum { COLUMNS = 4, WIDTH = 200, HEIGHT = 130, LEFT = 56, ABOVE = 34, BELOW = 40, HEADING = 56 };

static const char curve_colour[] = "#1f5fa8", learned_colour[] = "#d1481f", paper_colour[] = "#2a8a4a";

/* A round step that divides 0..top into two to five parts. */
static double tick_step(double top)
{
    const double decade = pow(10, floor(log10(top / 2)));
    return top / decade > 10 ? 5 * decade : top / decade > 5 ? 2 * decade : decade;
}

static void draw_axes(FILE *file, double top)
{
    const double step = tick_step(top);
    for (int tick = 0; tick * step <= top; tick++) {
        const double y = HEIGHT * (1 - tick * step / top);
        fprintf(file,
                "<path d='M0 %.1fH%d' stroke='#e4e4e4'/><text x='-5' y='%.1f' text-anchor='end'>%g</text>\n",
                y, WIDTH, y + 4, tick * step);
    }
    for (int quarter = 0; quarter <= 4; quarter++)
        fprintf(file, "<text x='%d' y='%d' text-anchor='middle'>%g</text>\n", quarter * WIDTH / 4,
                HEIGHT + 15, quarter / 4.0);
    fprintf(file,
            "<rect width='%d' height='%d' fill='none' stroke='#777'/>\n"
            "<text x='%d' y='%d' text-anchor='middle'>CPU share &#945;</text>\n"
            "<text transform='translate(-40 %d) rotate(-90)' text-anchor='middle'>seconds</text>\n",
            WIDTH, HEIGHT, WIDTH / 2, HEIGHT + 30, HEIGHT / 2);
}

/* The far end of a sweep is many times the best, so the axis stops at four times that. */
static void draw_panel(FILE *file, const struct panel *panel, int index)
{
    double longest = 0;
    for (int point = 1; point <= panel->points; point++)
        longest = fmax(longest, panel->sweep.seconds[point]);
    const double top = fmin(1.05 * longest, 4 * panel->learned_seconds);

    fprintf(file,
            "<g transform='translate(%d %d)'>\n<text x='%d' y='-8' text-anchor='middle' "
            "font-weight='bold'>%s</text>\n",
            LEFT + index % COLUMNS * (WIDTH + LEFT),
            HEADING + ABOVE + index / COLUMNS * (ABOVE + HEIGHT + BELOW), WIDTH / 2, panel->title);
    draw_axes(file, top);
    fprintf(file, "<polyline clip-path='url(#frame)' fill='none' stroke='%s' stroke-width='2' points='",
            curve_colour);
    for (int point = 1; point <= panel->points; point++)
        fprintf(file, "%.1f,%.1f ", WIDTH * panel->sweep.alpha[point],
                HEIGHT * (1 - panel->sweep.seconds[point] / top));
    fputs("'/>\n", file);
    if (!isnan(panel->paper_alpha))
        fprintf(file, "<path d='M%.1f 0V%d' stroke='%s' stroke-dasharray='4 3'/>\n",
                WIDTH * panel->paper_alpha, HEIGHT, paper_colour);
    fprintf(file, "<circle cx='%.1f' cy='%.1f' r='4' fill='%s'/>\n</g>\n", WIDTH * panel->learned_alpha,
            HEIGHT * (1 - panel->learned_seconds / top), learned_colour);
}

bool write_plot(const char *path, const struct panel *panels, int count)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    fprintf(
        file,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
        "font-size='11'>\n"
        "<clipPath id='frame'><rect width='%d' height='%d'/></clipPath>\n"
        "<rect width='100%%' height='100%%' fill='white'/>\n"
        "<text x='%d' y='24' font-size='15' font-weight='bold'>Simulated time against the CPU share</text>\n",
        COLUMNS * (WIDTH + LEFT) + 20, HEADING + (count + COLUMNS - 1) / COLUMNS * (ABOVE + HEIGHT + BELOW),
        WIDTH, HEIGHT, LEFT);
    fprintf(
        file,
        "<g transform='translate(%d 42)'><path d='M0 0h20' stroke='%s' stroke-width='2'/>"
        "<text x='26' y='4'>fixed shares</text><circle cx='130' r='4' fill='%s'/>"
        "<text x='140' y='4'>learned by Yoke</text><path d='M260 -7v14' stroke='%s' stroke-dasharray='4 3'/>"
        "<text x='268' y='4'>the paper's optimum</text></g>\n",
        LEFT, curve_colour, learned_colour, paper_colour);
    for (int i = 0; i < count; i++)
        draw_panel(file, &panels[i], i);
    fputs("</svg>\n", file);
    const bool written = !ferror(file);
    return fclose(file) == 0 && written;
}
