/* Spreads a model's calls over the ranks of a job, and learns what each rank can take. It needs no StarPU. */
#include "job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A first call times the accelerators on these fractions of its samples before it shares out the rest. */
static const int pilot_divisors[] = {256, 32};
enum { PILOTS = sizeof pilot_divisors / sizeof *pilot_divisors, PILOT_SAMPLES_A_RANK = 32, CACHE_LINE = 64 };

/* With its tag, what a job's ranks meet for; apart from the numbers that other calls meet for. */
#define FIRST_OCCASION ((int64_t)1 << 20)

static yoke_status allocate_tables(struct job *job)
{
    const int ranks = job->comm->size;
    job->members = calloc(ranks, sizeof *job->members);
    job->offers = calloc(ranks, sizeof *job->offers);
    job->surplus = calloc(ranks, sizeof *job->surplus);
    job->moves = calloc(ranks, sizeof *job->moves);
    struct sharing *sharing = &job->sharing;
    *sharing = (struct sharing){ranks,
                                job->members,
                                job->offers,
                                .devices = calloc(ranks, sizeof *sharing->devices),
                                .shares = calloc(ranks, sizeof *sharing->shares),
                                .cpu_shares = calloc(ranks, sizeof *sharing->cpu_shares)};
    if (job->members && job->offers && job->surplus && job->moves && sharing->devices && sharing->shares &&
        sharing->cpu_shares)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the tables of %d ranks", ranks);
}

static yoke_status check_alpha(const struct job *job)
{
    int cores = 0;
    for (int rank = 0; rank < job->comm->size; rank++)
        cores += job->members[rank].cores;
    if (cores == 0 && job->groups.servers == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "no worker is of a kind that can run this model");
    if (job->alpha > 0 && cores == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "alpha %g gives work to the CPUs, but no CPU worker can run it",
                         job->alpha);
    if (job->alpha < 1 && job->groups.servers == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "alpha %g gives work to an accelerator, but none can run it",
                         job->alpha);
    return YOKE_OK;
}

yoke_status job_create(struct job *job, struct comm *comm, struct engine *engine, struct member self,
                       double alpha)
{
    *job = (struct job){comm, engine, alpha, .courier = {comm, .tag = comm_make_tag(comm)}};
    YOKE_TRY(allocate_tables(job));
    self.node = comm->node_leader;
    YOKE_TRY(comm_gather(comm, &self, sizeof self, job->members));
    YOKE_TRY(workgroups_create(job->members, comm->size, &job->groups));

    /* A server's only core feeds its accelerator and its clients: Algorithm 1's N_CPU,0 = 0. */
    bool clients_compute = false;
    for (const struct member *member = job->members; member < job->members + comm->size; member++)
        clients_compute |= member->cores > 0 && member->accelerators == 0;
    for (struct member *member = job->members; member < job->members + comm->size; member++)
        if (clients_compute && member->accelerators > 0 && member->cores == 1)
            member->cores = 0;
    return check_alpha(job);
}

void job_destroy(struct job *job)
{
    workgroups_destroy(&job->groups);
    void *const tables[] = {job->members, job->offers,          job->surplus,        job->moves,
                            job->inbox,   job->sharing.devices, job->sharing.shares, job->sharing.cpu_shares};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        free(tables[i]);
}

static yoke_status swap_offers(struct job *job, int64_t samples, uint64_t shapes)
{
    job->shapes = shapes;
    const struct offer offer = pace_offer(current_pace(&job->paces), samples, shapes);
    YOKE_TRY(
        comm_gather_for(job->comm, FIRST_OCCASION + job->courier.tag, &offer, sizeof offer, job->offers));
    for (int rank = 1; rank < job->comm->size; rank++)
        if (job->offers[rank].shapes != job->offers[0].shapes)
            return YOKE_FAIL(
                YOKE_ERROR_INPUT,
                "rank %d's samples have another shape than rank 0's: only their number may differ", rank);
    return YOKE_OK;
}

/* The samples that a taker keeps go there too, so that its accelerator's batches can span both kinds. */
static yoke_status work_in_inbox(struct job *job)
{
    struct samples *work = &job->work;
    const int64_t bytes = work->count * bytes_of_a_sample(work) + (int64_t)work->port_count * CACHE_LINE;
    if (bytes > job->inbox_bytes) {
        free(job->inbox);
        job->inbox_bytes = divide_up(bytes + bytes / 8, CACHE_LINE) * CACHE_LINE; /* shares wander a little */
        if (!(job->inbox = aligned_alloc(CACHE_LINE, job->inbox_bytes))) {
            job->inbox_bytes = 0;
            return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for %.1f MB of other ranks' samples", bytes / 1e6);
        }
    }
    char *next = job->inbox;
    for (int port = 0; port < work->port_count; port++) {
        work->data[port] = next;
        next += divide_up(work->count * work->sample_bytes[port], CACHE_LINE) * CACHE_LINE;
    }
    return YOKE_OK;
}

static void copy_kept(const struct job *job, const struct samples *from, const struct samples *to,
                      struct range ports)
{
    for (int64_t port = ports.first; job->courier.takes && job->kept > 0 && port < ports.first + ports.count;
         port++)
        memcpy(to->data[port], from->data[port], job->kept * from->sample_bytes[port]);
}

/* Returns the number of samples that move, on all ranks. */
static int64_t find_surplus(struct job *job)
{
    int64_t moved = 0;
    for (int rank = 0; rank < job->comm->size; rank++) {
        job->surplus[rank] = job->offers[rank].samples - job->sharing.shares[rank];
        moved += larger(job->surplus[rank], 0);
    }
    return moved;
}

static yoke_status prepare_round(struct job *job)
{
    const int rank = job->comm->rank;
    job->work = job->own;
    job->work.count = job->sharing.shares[rank];
    job->kept = smaller(job->work.count, job->own.count);
    const bool takes = job->work.count > job->own.count;
    if (takes)
        YOKE_TRY(work_in_inbox(job));
    const int move_count = workgroups_match(&job->groups, job->surplus, rank, job->moves);
    return courier_prepare(&job->courier, takes ? &job->work : &job->own, job->kept, takes, job->moves,
                           move_count);
}

/* Follows swap_offers. This rank brings its offer's number of the samples, from `first` on. */
static yoke_status start_round(struct job *job, const struct samples *samples, int64_t first)
{
    const int rank = job->comm->rank;
    YOKE_TRY(isnan(job->alpha) ? shares_by_cost(&job->sharing) : shares_by_alpha(&job->sharing, job->alpha));
    job->own = *samples;
    job->own.count = job->offers[rank].samples;
    for (int port = 0; first > 0 && port < samples->port_count; port++)
        job->own.data[port] = sample_at(samples, port, first);

    const int64_t moved = find_surplus(job);
    yoke_status status = prepare_round(job);
    const bool begins = status == YOKE_OK && job->work.count > 0;
    if (begins)
        status = job->engine->begin(job->engine, &job->work,
                                    isnan(job->alpha) ? ANY_SHARE : job->sharing.cpu_shares[rank]);
    /* Once all ranks are ready, nothing can keep a message from being sent. */
    if (status == YOKE_OK && (status = comm_check(job->comm)) != YOKE_OK && begins)
        job->engine->end(job->engine, &job->started_at);
    if (status != YOKE_OK) {
        courier_clear(&job->courier);
        return status;
    }
    job->moved_samples += moved;
    job->started_at = job->engine->clock();
    job->is_done = false;
    courier_start(&job->courier);
    copy_kept(job, &job->own, &job->work, (struct range){0, samples->input_count});
    job_progress(job);
    return YOKE_OK;
}

bool job_progress(struct job *job)
{
    if (job->is_done || job->is_progressing)
        return job->is_done;
    job->is_progressing = true;
    struct engine *engine = job->engine;
    const int64_t arrived = courier_fetch(&job->courier);
    bool is_computed = job->work.count == 0;
    if (!is_computed) {
        engine->feed(engine, arrived);
        engine->collect(engine);
        is_computed = engine->has_computed(engine, (struct range){0, job->work.count});
    }
    job->is_done = courier_return(&job->courier, engine) && is_computed;
    job->is_progressing = false;
    return job->is_done;
}

bool job_has_messages(const struct job *job)
{
    return job->courier.parcel_count > 0;
}

static void learn(struct job *job, double seconds)
{
    const bool is_believed = job->is_warm || job->members[job->comm->rank].accelerators == 0;
    job->is_warm = true;
    if (is_believed)
        pace_learn(current_pace(&job->paces), job->shapes,
                   (struct timing){job->work.count, fmax(seconds, 1e-9)});
}

yoke_status job_end(struct job *job)
{
    const struct samples *work = &job->work;
    double finished_at = 0;
    const yoke_status status = work->count > 0 ? job->engine->end(job->engine, &finished_at) : YOKE_OK;
    copy_kept(job, work, &job->own, (struct range){work->input_count, work->port_count - work->input_count});
    courier_clear(&job->courier);
    if (work->count == 0)
        pace_sit_out(current_pace(&job->paces), job->sharing.finish_seconds);
    else if (status == YOKE_OK)
        learn(job, finished_at - job->started_at);
    return status;
}

static bool wants_pilot(struct job *job)
{
    bool has_untimed_server = false;
    for (int rank = 0; rank < job->comm->size; rank++)
        has_untimed_server |= job->members[rank].accelerators > 0 && job->offers[rank].sample_seconds == 0;
    return has_untimed_server && isnan(job->alpha) && job->comm->size > 1 &&
           current_pace(&job->paces)->pilots_run < PILOTS &&
           shares_count_samples(&job->sharing) >= (int64_t)PILOT_SAMPLES_A_RANK * job->comm->size;
}

yoke_status job_start(struct job *job, const struct samples *samples, uint64_t shapes)
{
    job->moved_samples = 0;
    YOKE_TRY(swap_offers(job, samples->count, shapes));
    if (paces_choose(&job->paces, shares_count_samples(&job->sharing)))
        YOKE_TRY(swap_offers(job, samples->count, shapes));
    int64_t first = 0;
    while (wants_pilot(job)) {
        const int divisor = pilot_divisors[current_pace(&job->paces)->pilots_run++];
        for (int rank = 0; rank < job->comm->size; rank++)
            job->offers[rank].samples = divide_up(job->offers[rank].samples, divisor);
        YOKE_TRY(start_round(job, samples, first));
        while (!job_progress(job))
            comm_idle(job->comm);
        YOKE_TRY(job_end(job));
        first += job->own.count;
        YOKE_TRY(swap_offers(job, samples->count - first, shapes));
    }
    return start_round(job, samples, first);
}
