/* A stack of layers as the JSON text that a file of weights carries. */
#ifndef YOKE_SRC_TRAIN_DESCRIPTION_H
#define YOKE_SRC_TRAIN_DESCRIPTION_H

#include <yoke/layers.h>
#include <yoke/status.h>

/* The caller frees it; NULL means no memory. */
char *description_write(const yoke_layer *layers, int depth);
/* `layers` has room for YOKE_MAX_LAYERS. */
yoke_status description_read(const char *text, yoke_layer *layers, int *depth);

#endif
