/* How far a predicted flux is from the true one, beside two baselines that need no network. */
#ifndef YOKE_HEAT_METRICS_H
#define YOKE_HEAT_METRICS_H

#include "dataset.h"

/* NaN where the true flux gives them no meaning. */
struct score {
    double ssim;           /* the mean over the frames, with the range of all the true fluxes */
    double relative_error; /* in the L2 norm over all frames at once */
    double power_error;    /* the frames' errors in total power, over their total powers */
};

struct scores {
    struct score network, formula, zero;
    int formula_blur_passes;
};

/* scikit-image's structural_similarity with its defaults: uniform windows of 7 by 7. */
double ssim(const float *a, const float *b, int64_t rows, int64_t columns, double data_range);
/* Both are [N, H, W]. */
struct score score_flux(const yoke_array *truth, const yoke_array *predicted);
/* The formula is smoothed as suits `tuning` best. Its score is NaN unless all the conditions are known. */
yoke_status score_with_baselines(const struct conditions *conditions, const struct samples *tuning,
                                 const struct samples *samples, const yoke_array *predicted,
                                 struct scores *scores);

void scores_print(const struct scores *scores);
void scores_add_to_json(const struct scores *scores, json_t *report);

#endif
