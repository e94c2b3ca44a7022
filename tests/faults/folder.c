/* Reads, restores and compares folders, without the cost of a shell for each trial. */
#include "tests/faults/folder.h"

#include "apps/shared.h"
#include "tests/support/support.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

void folder_read(const char *path, struct folder *folder)
{
    DIR *listing = opendir(path);
    require(listing, "cannot list %s", path);
    folder->count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        require(folder->count < (int)(sizeof folder->files / sizeof *folder->files), "%s is crowded", path);
        struct file *file = &folder->files[folder->count++];
        snprintf(file->name, sizeof file->name, "%s", entry->d_name);
        file->bytes = read_file(format_path("%s/%s", path, file->name).text, &file->size);
    }
    closedir(listing);
}

void folder_write(const char *path, const struct folder *folder)
{
    struct folder present;
    folder_read(path, &present);
    for (const struct file *file = present.files; file < present.files + present.count; file++)
        if (!folder_has(folder, file))
            assert_int_equal(unlink(format_path("%s/%s", path, file->name).text), 0);
    for (const struct file *file = folder->files; file < folder->files + folder->count; file++)
        if (!folder_has(&present, file))
            write_file(format_path("%s/%s", path, file->name).text, file->bytes, file->size);
    folder_free(&present);
}

void folder_free(struct folder *folder)
{
    while (folder->count > 0)
        free(folder->files[--folder->count].bytes);
}

const struct file *folder_find(const struct folder *folder, const char *name)
{
    for (int i = 0; i < folder->count; i++)
        if (strcmp(folder->files[i].name, name) == 0)
            return &folder->files[i];
    return NULL;
}

bool folder_has(const struct folder *folder, const struct file *file)
{
    const struct file *own = folder_find(folder, file->name);
    return own && own->size == file->size && memcmp(own->bytes, file->bytes, file->size) == 0;
}

bool folders_match(const struct folder *a, const struct folder *b)
{
    for (int i = 0; i < a->count; i++)
        if (!folder_has(b, &a->files[i]))
            return false;
    return a->count == b->count;
}
