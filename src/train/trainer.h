/* The trainer, and what the parts of a step share. */
#ifndef YOKE_SRC_TRAIN_TRAINER_H
#define YOKE_SRC_TRAIN_TRAINER_H

#include "contest.h"
#include "cut.h"

struct layer_sum;
struct pipeline;

struct yoke_trainer {
    yoke_network *network;
    yoke_trainer_options options; /* with the defaults filled in */
    yoke_trainer_report report;
    struct optimiser optimiser;
    bool has_gradients;
    struct contest contest;

    /* Room that every step reuses. */
    struct buffer picks, piece_gradients;
    struct host_part *parts; /* host_parts() for each layer */

    /* On several ranks. */
    yoke_exchange *exchange;
    struct layer_sum *sums;
    struct pipeline *pipeline;
    int tag; /* of its messages */
};

struct step {
    yoke_trainer *trainer;
    int64_t batch;
    struct sizing *whole; /* all the layers */
    struct sizing *own;   /* those that this rank computes; NULL if there are none */
    struct cut cut;
    bool is_one_task;
    int64_t held; /* so many pieces, the last, go back layer by layer */
};

/* The optimiser's names in messages and files; NULL for a value that is none. */
const char *optimiser_name(yoke_optimiser optimiser);
/* The update that takes the trainer's next step. */
struct update trainer_update(const yoke_trainer *trainer, double rate);
/* Makes the parameters and the moments current on the host. */
yoke_status trainer_fetch(yoke_trainer *trainer);
/* The `next` twins, written in `place`, become the parameters and the moments. */
void trainer_advance(yoke_trainer *trainer, int place);

/* ---- update.c ---- */

/* The most tasks among which the host shares work on a range of parameters. */
int host_parts(const yoke_network *network);
/* Cuts the model's range into whole strips for the cores, and returns the number of parts. */
int host_cut(const struct host_part *model, const yoke_network *network, struct host_part *parts);
struct starpu_task *host_task(const yoke_network *network, struct starpu_codelet *codelet,
                              struct host_part *part);
/* Takes the optimiser's step into the `next` twins. If `sums`, it first adds up the pieces' gradients. */
yoke_status update_on_host(struct step *step, bool sums, bool *is_finite);

/* ---- overlap.c ---- */

/* Collective. */
yoke_status overlap_open(yoke_trainer *trainer);
void overlap_close(yoke_trainer *trainer);
/* Chooses step->held. */
yoke_status overlap_prepare(struct step *step);
/* Collective. Computes the pieces, unless `are_done`, and leaves the sum over all ranks in the gradient. */
yoke_status overlap_run(struct step *step, bool are_done);

/* ---- pipeline.c ---- */

/* Sets step->own, and plans the cut and its messages. */
yoke_status pipeline_prepare(struct step *step);
/* Collective. Computes the pieces; failures go to the job. */
void pipeline_run(struct step *step);
void pipeline_destroy(struct pipeline *pipeline);

#endif
