/* A copy in memory of the files in one folder. */
#ifndef YOKE_TESTS_FAULTS_FOLDER_H
#define YOKE_TESTS_FAULTS_FOLDER_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct folder {
    int count;
    struct file {
        char name[NAME_MAX + 1], *bytes;
        size_t size;
    } files[24];
};

void folder_read(const char *path, struct folder *folder);
/* Also deletes the files that `folder` lacks. */
void folder_write(const char *path, const struct folder *folder);
void folder_free(struct folder *folder);

/* NULL if there is none of this name. */
const struct file *folder_find(const struct folder *folder, const char *name);
/* With the same name and bytes. */
bool folder_has(const struct folder *folder, const struct file *file);
bool folders_match(const struct folder *a, const struct folder *b);

#endif
