/* The foil, camera and heating that a data set, a model or a recording belongs to. */
#ifndef YOKE_HEAT_CONDITIONS_H
#define YOKE_HEAT_CONDITIONS_H

#include "../shared.h"

#define ZERO_CELSIUS 273.15
#define MAX_TERMS 4

enum quantity { THICKNESS, DENSITY, HEAT_CAPACITY, CONDUCTIVITY, PIXEL, FRAME_INTERVAL, HEATING, QUANTITIES };

/* In SI units. Each is a polynomial in degrees Celsius, which only the heat capacity and the conductivity
 * make use of. The first term of one that is not known is NaN. */
struct conditions {
    double terms[QUANTITIES][MAX_TERMS];
};

/* It points into itself, so do not copy it. */
struct condition_options {
    const char *texts[QUANTITIES], *frame_rate;
    struct command_option options[QUANTITIES + 2];
};

struct conditions_text {
    char text[1024];
};

extern const struct conditions paper_conditions;

struct conditions unknown_conditions(void);
static inline bool is_known(const struct conditions *conditions, enum quantity quantity)
{
    return !isnan(conditions->terms[quantity][0]);
}
int count_known(const struct conditions *conditions);
bool depends_on_temperature(const struct conditions *conditions);
double condition_at(const struct conditions *conditions, enum quantity quantity, double kelvin);
/* Takes from `others` what is not known. */
void conditions_complete(struct conditions *conditions, const struct conditions *others);

void condition_options_init(struct condition_options *options);
/* What was not given is not known. */
yoke_status condition_options_read(const struct condition_options *options, struct conditions *conditions);

json_t *conditions_to_json(const struct conditions *conditions);
yoke_status conditions_from_json(const json_t *object, const char *path, struct conditions *conditions);

/* "thickness 2.5e-05 m, ..." */
struct conditions_text conditions_describe(const struct conditions *conditions);
/* " --thickness 2.5e-05 ...", for those that are known. */
struct conditions_text conditions_as_options(const struct conditions *conditions);
/* " --thickness M ...", for those that are not. */
struct conditions_text conditions_missing(const struct conditions *conditions);
/* A line for each that both know and that differs by more than 1 %; else empty. */
struct conditions_text conditions_differences(const struct conditions *given,
                                              const struct conditions *stored);

#endif
