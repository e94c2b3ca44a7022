/* The optimiser's step, which writes beside the old values and notices results that are not finite. */
#ifndef YOKE_CODELETS_CONV_OPTIMISE_H
#define YOKE_CODELETS_CONV_OPTIMISE_H

#include "piece.h"

/* The host works in strips of this many parameters, whose ends do not depend on the number of cores. */
#define OPTIMISE_STRIP 2048

struct optimiser {
    struct twins first_moments, second_moments;
    struct mirror gradient; /* and then the sum of squared errors */
    struct update update;
};

extern const struct program optimise_program;

/* From the `now` twins and the gradient to the `next` twins, for one strip. `station` is a core's. */
yoke_status optimise_on_host(struct conv_station *station, struct twins *parameters,
                             struct optimiser *optimiser, struct range range, bool *is_finite);

/* The whole step on the calling worker's accelerator. The piece's squared error is finite only if all is. */
yoke_status optimise_on_device(struct piece *piece, struct optimiser *optimiser);

#endif
