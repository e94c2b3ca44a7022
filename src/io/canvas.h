/* An RGB picture in memory, with rectangles and text to draw on it. */
#ifndef YOKE_IO_CANVAS_H
#define YOKE_IO_CANVAS_H

#include <yoke/status.h>

#include <stdint.h>

enum { CHARACTER_WIDTH = 12, CAPITAL_HEIGHT = 14 };

struct colour {
    uint8_t red, green, blue;
};

struct canvas {
    int width, height;
    struct colour *pixels;
};

struct box {
    int x, y, width, height;
};

/* Both leave out what lies beyond the canvas. */
void canvas_fill(const struct canvas *canvas, struct box box, struct colour colour);
/* (x, y) is the top left of the first capital. At most `most` characters are drawn. */
void canvas_text(const struct canvas *canvas, int x, int y, const char *text, int most);
yoke_status canvas_write_png(const struct canvas *canvas, const char *path);

#endif
