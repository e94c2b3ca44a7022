/* Reads a camera's frames, and draws fields of numbers as PNG pictures. docs/files.md lists the forms. */
#ifndef YOKE_IMAGE_H
#define YOKE_IMAGE_H

#include <yoke/io.h>

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define YOKE_MAX_PANELS 64

/* Reads float32 frames, [frame][row][column], from a TIFF stack or from a folder of CSV or TIFF files in
 * natural order. A .npy file keeps its own shape. A value that is missing is NaN. */
YOKE_API yoke_status yoke_frames_read(const char *path, yoke_array *frames);

/* A field under its title, beside a labelled colour scale. Texts are ASCII, and may be NULL. */
typedef struct yoke_panel {
    const char *title, *unit;
    const float *values; /* [row][column], top row first; one that is not finite is grey */
    int64_t rows, columns;
    double low, high; /* the scale's ends; both 0: from the values */
    bool diverging;   /* blue through white to red, rather than dark to bright */
} yoke_panel;

/* Lays the panels out `across` to a row, and writes them safely as a PNG file. */
YOKE_API yoke_status yoke_picture_write(const char *path, const yoke_panel *panels, int count, int across);

#ifdef __cplusplus
}
#endif

#endif
