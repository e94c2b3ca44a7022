/* The training loop: shuffling, the learning rate's schedule, checkpoints and signals. All ranks run it. */
#ifndef YOKE_HEAT_FIT_H
#define YOKE_HEAT_FIT_H

#include "model.h"

enum schedule { SCHEDULE_COSINE = 1, SCHEDULE_CONSTANT };
enum start { START_OR_RESUME, START_AFRESH, START_RESUMED };

struct fit_options {
    int64_t epochs, batch, seed;
    double rate;
    enum schedule schedule;
    bool as_given, quiet;
    yoke_trainer_options trainer;

    json_t *identity; /* everything that the weights depend on, by name */
    const char *output, *checkpoint;
    int64_t checkpoint_epochs;
    int64_t step_limit; /* of this run; 0: none */
    enum start start;
};

/* A number that nothing has been measured for is NaN. */
struct fit_result {
    bool finished;
    int64_t steps, resumed_steps;
    double loss, validation_loss; /* of the latest epoch, on the scaled flux */
    double samples_per_second;    /* in the median epoch's steps */
    double seconds;
    yoke_network_report devices;
    int64_t messages; /* in the latest step */
};

yoke_status fit(yoke_runtime *runtime, struct model *model, const struct dataset *dataset,
                const struct fit_options *options, struct fit_result *result);

#endif
