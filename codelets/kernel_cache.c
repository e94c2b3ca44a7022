/* Keeps compiled kernels between runs. A file holds the binary, its recipe, and then a struct trailer. */
#include "kernel_cache.h"

#include "schedulers/hash.h"
#include "schedulers/held_signals.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct trailer {
    uint64_t checksum; /* of the binary */
};

static struct trailer trailer_of(const char *binary, size_t bytes)
{
    struct trailer trailer = {HASH_SEED};
    for (size_t i = 0; i < bytes; i++)
        trailer.checksum = hash_word(trailer.checksum, (unsigned char)binary[i]);
    return trailer;
}

/* Makes the folders too. */
static bool find_path(const char *recipe, char path[PATH_MAX])
{
    const char *cache = getenv("XDG_CACHE_HOME"), *base = cache && *cache ? cache : getenv("HOME");
    if (!base || strlen(base) > PATH_MAX - 64)
        return false;
    char *end = stpcpy(path, base);
    for (const char *const *name =
             (const char *[]){base == cache ? "" : "/.cache", "/yoke", "/kernels", NULL};
         *name; name++) {
        end = stpcpy(end, *name);
        mkdir(path, 0700);
    }
    sprintf(end, "/%016" PRIx64, hash_text(HASH_SEED, recipe));
    return true;
}

static bool is_sound(const char *contents, size_t size, const char *recipe)
{
    const size_t recipe_bytes = strlen(recipe);
    if (size < recipe_bytes + sizeof(struct trailer))
        return false;
    const size_t bytes = size - recipe_bytes - sizeof(struct trailer);
    const struct trailer expected = trailer_of(contents, bytes);
    return memcmp(contents + bytes, recipe, recipe_bytes) == 0 &&
           memcmp(contents + bytes + recipe_bytes, &expected, sizeof expected) == 0;
}

char *kernel_cache_find(const char *recipe)
{
    char path[PATH_MAX];
    FILE *file = find_path(recipe, path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    struct stat facts;
    char *contents = fstat(fileno(file), &facts) == 0 ? malloc(facts.st_size + 1) : NULL;
    const bool found = contents && is_sound(contents, fread(contents, 1, facts.st_size, file), recipe);
    if (found)
        futimens(fileno(file), NULL); /* its time is that of its latest use */
    fclose(file);
    if (found)
        return contents;
    free(contents);
    return NULL;
}

struct entry {
    const char *name;
    struct stat facts;
};

static int is_named_by_us(const struct dirent *entry)
{
    return strspn(entry->d_name, "0123456789abcdef") == 2 * sizeof(uint64_t);
}

static int latest_first(const void *left, const void *right)
{
    const time_t a = ((const struct entry *)left)->facts.st_mtime,
                 b = ((const struct entry *)right)->facts.st_mtime;
    return (a < b) - (a > b);
}

/* Keeps the files that were used last. Those that a killed writer left grow old like the others. */
static void prune(const char *folder_path)
{
    struct dirent **names = NULL;
    const int folder = open(folder_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    const int count = scandirat(folder, ".", &names, is_named_by_us, NULL);
    struct entry *entries = count > 0 ? calloc(count, sizeof *entries) : NULL;
    for (int i = 0; entries && i < count; i++)
        fstatat(folder, entries[i].name = names[i]->d_name, &entries[i].facts, AT_SYMLINK_NOFOLLOW);
    if (entries)
        qsort(entries, count, sizeof *entries, latest_first);
    for (int64_t i = 0, bytes = 0; entries && i < count; i++)
        if ((bytes += entries[i].facts.st_size) > KERNEL_CACHE_MAX_BYTES || i >= KERNEL_CACHE_MAX_FILES)
            unlinkat(folder, entries[i].name, 0);
    for (int i = 0; i < count; i++)
        free(names[i]);
    free(names);
    free(entries);
    close(folder);
}

static bool write_whole(int file, const void *data, size_t bytes)
{
    return write(file, data, bytes) == (ssize_t)bytes;
}

void kernel_cache_keep(const char *recipe, const char *binary, size_t bytes)
{
    char path[PATH_MAX], temporary[PATH_MAX + 8];
    if (!find_path(recipe, path))
        return;
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    HOLD_SIGNALS;
    const int file = mkstemp(temporary);
    if (file < 0)
        return;
    const struct trailer trailer = trailer_of(binary, bytes);
    const bool written = write_whole(file, binary, bytes) && write_whole(file, recipe, strlen(recipe)) &&
                         write_whole(file, &trailer, sizeof trailer);
    if (close(file) != 0 || !written || rename(temporary, path) != 0)
        unlink(temporary);
    *strrchr(path, '/') = '\0';
    prune(path);
}
