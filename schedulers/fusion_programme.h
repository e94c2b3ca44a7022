/* The fusion problem as a mixed-integer programme, in a form that both GLPK and the .lp writer read. */
#ifndef YOKE_SCHEDULERS_FUSION_PROGRAMME_H
#define YOKE_SCHEDULERS_FUSION_PROGRAMME_H

#include "schedulers/fusion_model.h"

/* Each layer has these variables. SEND is 0 or 1, and the others are 0 or more. */
enum fusion_variable { FUSION_SEND, FUSION_HELD, FUSION_SENT, FUSION_START, FUSION_END, FUSION_VARIABLES };

struct fusion_term {
    enum fusion_variable variable;
    int64_t layer; /* from 1 */
    double factor;
};

/* The sum of the terms is at least `bound`. */
struct fusion_row {
    const char *name;
    int64_t layer, count;
    const struct fusion_term *terms;
    double bound;
};

/* The aim is to minimise the last layer's END. A time t of the programme is origin + t * unit seconds. */
struct fusion_programme {
    const yoke_fusion_problem *problem;
    double origin_seconds, unit_seconds;
    struct fusion_prefix *prefix;
    struct fusion_term *terms; /* room for the longest row */
};

typedef void fusion_row_reader(void *context, const struct fusion_row *row);

/* Call fusion_programme_free whether or not it succeeds. */
yoke_status fusion_programme_create(const yoke_fusion_problem *problem, struct fusion_programme *programme);
void fusion_programme_free(struct fusion_programme *programme);
void fusion_programme_rows(const struct fusion_programme *programme, fusion_row_reader *read, void *context);

#endif
