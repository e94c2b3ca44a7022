/* Keeps compiled kernels between runs. A file holds the binary, its recipe, and then a struct trailer. */
#include "kernel_cache.h"

#include "schedulers/hash.h"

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
    fclose(file);
    if (found)
        return contents;
    free(contents);
    return NULL;
}

void kernel_cache_keep(const char *recipe, const char *binary, size_t bytes)
{
    char path[PATH_MAX], temporary[PATH_MAX + 8];
    if (!find_path(recipe, path))
        return;
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    const int file = mkstemp(temporary);
    if (file < 0)
        return;
    const struct trailer trailer = trailer_of(binary, bytes);
    const bool written = write(file, binary, bytes) >= 0 && write(file, recipe, strlen(recipe)) >= 0 &&
                         write(file, &trailer, sizeof trailer) >= 0;
    if (close(file) != 0 || !written || rename(temporary, path) != 0)
        unlink(temporary);
}
