/* A data set's folder: temperatures and fluxes in three parts, and the conditions that they belong to. */
#ifndef YOKE_HEAT_DATASET_H
#define YOKE_HEAT_DATASET_H

#include "conditions.h"

#define TRIPLE 3
#define MIN_SIDE 8

enum part { TRAIN, VALIDATION, TEST, PARTS };

/* Floats: [N, 3, H, W] in kelvin, and [N, H, W] in W/m2. */
struct samples {
    yoke_array temperature, flux;
};

struct dataset {
    struct conditions conditions;
    struct samples parts[PARTS];
    struct samples recording; /* [T, H, W] and [T - 2, H, W]; written, but not read */
};

/* Frames of one size that follow one another. Triple i starts at frame i * stride. */
struct triples {
    const float *frames;
    int64_t count, stride, rows, columns;
};

extern const char *const part_names[PARTS];

/* Of an array [N, 3, H, W], or a recording [T, H, W]. */
struct triples triples_of(const yoke_array *temperature);
static inline const float *triple_at(const struct triples *triples, int64_t index)
{
    return triples->frames + index * triples->stride * triples->rows * triples->columns;
}
static inline int64_t count_frames(const struct triples *triples)
{
    return (triples->count - 1) * triples->stride + TRIPLE;
}

/* Fails, naming both files, unless there is one frame of finite flux for each triple. */
yoke_status samples_check_flux(const struct samples *samples, const char *temperature_path,
                               const char *flux_path);

/* Those of the data set that the file is a part of; unknown for any other file. */
yoke_status dataset_find_conditions(const char *temperature_path, struct conditions *conditions);
/* Makes the folder, and fails before long work if it cannot be written or holds data from elsewhere. */
yoke_status dataset_prepare_folder(const char *folder);
/* Fails if `path` cannot be written, or is one of the data set's files. */
yoke_status dataset_check_output(const char *folder, const char *path);
/* `origin` says how it was made. */
yoke_status dataset_write(const struct dataset *dataset, const char *folder, json_t *origin);
/* Call dataset_free whether or not it succeeds. */
yoke_status dataset_read(const char *folder, struct dataset *dataset);
void dataset_free(struct dataset *dataset);
/* Below 2^52, so that a double holds it. */
uint64_t dataset_checksum(const struct dataset *dataset);

#endif
