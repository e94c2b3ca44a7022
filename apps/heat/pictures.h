/* Pictures of predicted fluxes, beside the truth and the error, or else beside the temperature. */
#ifndef YOKE_HEAT_PICTURES_H
#define YOKE_HEAT_PICTURES_H

#include "dataset.h"

struct outcome {
    struct triples triples;
    const float *predicted, *truth; /* [N, H, W]; the truth may be NULL */
};

/* A row for each of three samples, the strongest flux first. */
yoke_status picture_overview(const struct outcome *outcome, const char *path);
/* FOLDER/00000.png and so on, all on the same scales. */
yoke_status picture_every_sample(const struct outcome *outcome, const char *folder);
/* `path` with `ending` in place of `extension`, or after it if it has another. */
struct path path_beside(const char *path, const char *extension, const char *ending);

#endif
