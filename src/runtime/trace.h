/* Recording for ranks that work together. */
#ifndef YOKE_SRC_TRACE_H
#define YOKE_SRC_TRACE_H

#include <yoke/trace.h>

/* yoke_recording_start, for a rank that is not numbered as its launcher numbers it. */
yoke_status recording_start(const char *directory, int rank, int ranks, yoke_recording **recording);
/* All ranks call it at the same moment, so that their clocks can be aligned. */
void recording_mark_meeting(yoke_recording *recording);

#endif
