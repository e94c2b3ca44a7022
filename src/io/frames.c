/* Finds out what kind of recording a path names, and puts a folder's files together in order. */
#include <yoke/image.h>

#include "src/io/decimal.h"
#include "src/io/frames.h"

#include <dirent.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *const extensions[] = {".csv", ".tif", ".tiff", ".tsv", ".txt", ".asc", ".dat"};
enum { EXTENSIONS = sizeof extensions / sizeof *extensions };

struct folder {
    const char *path;
    struct dirent **entries; /* the frames come first */
    int entry_count, frame_count;
};

static bool has_extension(const char *name, int extension)
{
    const char *dot = strrchr(name, '.');
    return *name != '.' && dot && strcasecmp(dot, extensions[extension]) == 0;
}

/* The frames are the commonest kind of file, so notes beside them are left out. */
static yoke_status list_frames(struct folder *folder)
{
    folder->entry_count = scandir(folder->path, &folder->entries, NULL, versionsort);
    if (folder->entry_count < 0)
        return input_failure(folder->path);
    int counts[EXTENSIONS] = {0}, commonest = 0;
    for (int extension = 0; extension < EXTENSIONS; extension++) {
        for (int i = 0; i < folder->entry_count; i++)
            counts[extension] += has_extension(folder->entries[i]->d_name, extension);
        commonest = counts[extension] > counts[commonest] ? extension : commonest;
    }
    for (int i = 0; i < folder->entry_count; i++)
        if (has_extension(folder->entries[i]->d_name, commonest)) {
            struct dirent *frame = folder->entries[i];
            folder->entries[i] = folder->entries[folder->frame_count];
            folder->entries[folder->frame_count++] = frame;
        }
    if (folder->frame_count == 0)
        return BAD_INPUT(folder,
                         "has no frames: no file in it ends in .csv, .tsv, .txt, .asc, .dat, .tif or .tiff");
    return YOKE_OK;
}

/* Where the run of `characters` starts in which two names first differ. */
static size_t find_difference(const char *a, const char *b, const char *characters)
{
    size_t start = 0;
    while (a[start] && a[start] == b[start])
        start++;
    while (start > 0 && strchr(characters, a[start - 1]))
        start--;
    return start;
}

/* From one name's number to the next's; -1 unless they differ in that number alone. */
static int64_t number_step(const char *a, const char *b)
{
    const size_t start = find_difference(a, b, "0123456789");
    if (!strspn(a + start, "0123456789") || !strspn(b + start, "0123456789"))
        return -1;
    char *a_end, *b_end;
    const int64_t step = strtoll(b + start, &b_end, 10) - strtoll(a + start, &a_end, 10);
    return strcasecmp(a_end, b_end) == 0 && step >= 0 ? step : -1;
}

static double decimal_at(const char *text)
{
    char plain[DECIMAL_BYTES + DECIMAL_LOOKAHEAD] = "";
    snprintf(plain, DECIMAL_BYTES, "%.*s", (int)strspn(text, "0123456789."), text);
    double value;
    return decimal_parse(plain, &value) ? value : NAN;
}

/* Natural order knows only whole numbers: it puts t0.5 before t0.25, and f_-2 before f_-4. A dash straight
 * after a letter or digit only separates, unless the next name lacks it. */
static bool may_go_back(const char *a, const char *b)
{
    const size_t start = find_difference(a, b, "0123456789.");
    if (a[start] == '-' && is_digit(a[start + 1]) && is_digit(b[start]))
        return true;
    if (start > 0 && a[start - 1] == '-' && (start == 1 || strchr("_ =-", a[start - 2])))
        return decimal_at(a + start) < decimal_at(b + start);
    return is_digit(a[start]) && number_step(a, b) != 1 && decimal_at(a + start) > decimal_at(b + start);
}

static yoke_status check_order(const struct folder *folder)
{
    for (int i = 1; i < folder->frame_count; i++)
        if (may_go_back(folder->entries[i - 1]->d_name, folder->entries[i]->d_name))
            return BAD_INPUT(folder,
                             "it is unclear whether '%s' comes before '%s'; number the frames 0, 1, 2...",
                             folder->entries[i - 1]->d_name, folder->entries[i]->d_name);
    return YOKE_OK;
}

/* A lost or extra frame would pass for a sudden change. Names that mostly do not count by one, such as times
 * of day, say nothing about that. */
static yoke_status check_numbering(const struct folder *folder)
{
    int by_one = 0, odd_one = 0;
    for (int i = folder->frame_count - 1; i > 0; i--)
        if (number_step(folder->entries[i - 1]->d_name, folder->entries[i]->d_name) == 1)
            by_one++;
        else
            odd_one = i;
    if (odd_one && 2 * by_one >= folder->frame_count - 1)
        return BAD_INPUT(folder,
                         "'%s' follows '%s', so a frame is missing or a file is not one of the frames",
                         folder->entries[odd_one]->d_name, folder->entries[odd_one - 1]->d_name);
    return YOKE_OK;
}

static yoke_status read_frame(const struct folder *folder, int index, yoke_array *frame)
{
    char *path;
    if (asprintf(&path, "%s/%s", folder->path, folder->entries[index]->d_name) < 0)
        return out_of_memory(folder->path);
    struct input input;
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK)
        status = is_tiff(&input) ? tiff_frames_read(&input, frame) : csv_frame_read(&input, frame);
    if (status == YOKE_OK && frame->shape.size[0] != 1)
        status = BAD_INPUT(&input, "is a stack of %" PRId64 " frames; name it, not its folder",
                           frame->shape.size[0]);
    input_close(&input);
    free(path);
    return status;
}

static yoke_status append_frame(const struct folder *folder, int index, yoke_array *frames)
{
    __attribute__((cleanup(yoke_array_free))) yoke_array frame = {0};
    YOKE_TRY(read_frame(folder, index, &frame));
    const int64_t rows = frame.shape.size[1], columns = frame.shape.size[2];
    if (index == 0)
        YOKE_TRY(
            yoke_array_create(&(yoke_shape){3, {folder->frame_count, rows, columns}}, YOKE_FLOAT32, frames));
    if (rows != frames->shape.size[1] || columns != frames->shape.size[2])
        return BAD_INPUT(
            folder, "'%s' has %" PRId64 " rows of %" PRId64 " values, but '%s' has %" PRId64 " of %" PRId64,
            folder->entries[index]->d_name, rows, columns, folder->entries[0]->d_name, frames->shape.size[1],
            frames->shape.size[2]);
    memcpy((float *)frames->data + index * rows * columns, frame.data, rows * columns * sizeof(float));
    return YOKE_OK;
}

static yoke_status read_folder(const char *path, yoke_array *frames)
{
    struct folder folder = {.path = path};
    yoke_status status = list_frames(&folder);
    if (status == YOKE_OK)
        status = check_order(&folder);
    if (status == YOKE_OK)
        status = check_numbering(&folder);
    for (int i = 0; i < folder.frame_count && status == YOKE_OK; i++)
        status = append_frame(&folder, i, frames);
    for (int i = 0; i < folder.entry_count; i++)
        free(folder.entries[i]);
    free(folder.entries);
    return status;
}

static yoke_status read_file(const char *path, yoke_array *frames)
{
    struct input input;
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK && is_tiff(&input))
        status = tiff_frames_read(&input, frames);
    else if (status == YOKE_OK && input_check_text(&input, "") == YOKE_OK)
        status = BAD_INPUT(&input, "is not a .npy array or a TIFF stack; for CSV frames, name their folder");
    else if (status == YOKE_OK)
        status = yoke_array_read(path, YOKE_FLOAT32, frames);
    input_close(&input);
    return status;
}

yoke_status yoke_frames_read(const char *path, yoke_array *frames)
{
    *frames = (yoke_array){0};
    struct stat facts;
    const bool is_folder = stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
    const yoke_status status = is_folder ? read_folder(path, frames) : read_file(path, frames);
    if (status != YOKE_OK)
        yoke_array_free(frames);
    return status;
}
