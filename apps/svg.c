/* What the commands' pictures share. */
#include "svg.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

void svg_begin(FILE *svg, int width, int height)
{
    fprintf(svg,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='12'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
            width, height, width, height);
}

void svg_text(FILE *svg, const char *text)
{
    json_auto_t *as_utf8 = json_string(text);
    for (; *text; text++) {
        const unsigned char byte = *text;
        if (strchr("<>&", byte))
            fputs(byte == '<' ? "&lt;" : byte == '>' ? "&gt;" : "&amp;", svg);
        else
            fputc(byte < ' ' || (byte > '~' && !as_utf8) ? '?' : byte, svg);
    }
}

double svg_tick_step(double range)
{
    const double power = pow(10, floor(log10(range / 10))), steps = range / power;
    return power * (steps <= 12 ? 1 : steps <= 24 ? 2 : steps <= 60 ? 5 : 10);
}
