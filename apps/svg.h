/* What the commands' pictures share. */
#ifndef YOKE_APPS_SVG_H
#define YOKE_APPS_SVG_H

#include <stdio.h>

/* Opens a white picture of this size in pixels. End it with "</svg>". */
void svg_begin(FILE *svg, int width, int height);
/* Writes a user's text so that it stays text. Bytes that XML forbids become question marks. */
void svg_text(FILE *svg, const char *text);
/* The distance between an axis's ticks: 1, 2 or 5 times a power of ten. */
double svg_tick_step(double range);

#endif
