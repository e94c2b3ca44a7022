/* The readers of one file of frames. Each gives float32 [frame][row][column]; free it even after a failure.
 */
#ifndef YOKE_IO_FRAMES_H
#define YOKE_IO_FRAMES_H

#include "src/io/input.h"

bool is_tiff(const struct input *input);
yoke_status tiff_frames_read(const struct input *input, yoke_array *frames);
yoke_status csv_frame_read(const struct input *input, yoke_array *frame);

#endif
