/* The folder in which StarPU keeps its bus calibration. */
#ifndef YOKE_SRC_HOME_H
#define YOKE_SRC_HOME_H

#include <yoke/status.h>

#include <stdbool.h>

/* Fails if StarPU could not write there. Otherwise waits until no other process of this host is starting
 * StarPU through Yoke: two that calibrate at once measure each other, and read half-written files. */
yoke_status home_lock(int *lock);
void home_unlock(int lock);

/* As mkdir -p. False sets errno. */
bool make_folders(const char *path);

#endif
