/* Who serves whom, and who sends samples to whom, on jobs of several nodes. */
#include "tests/support/support.h"

#include "src/infer/shares.h"

#include <math.h>
#include <string.h>

enum { MOST_RANKS = 40 };

struct job {
    struct member members[MOST_RANKS];
    struct offer offers[MOST_RANKS];
    yoke_alpha_device devices[MOST_RANKS];
    int64_t shares[MOST_RANKS], cpu_shares[MOST_RANKS];
};

static struct sharing sharing_of(struct job *job, int ranks)
{
    return (struct sharing){ranks,        job->members, job->offers,
                            job->devices, job->shares,  .cpu_shares = job->cpu_shares};
}

static void clients_join_a_server_on_their_node_or_else_are_spread_evenly(void **state)
{
    (void)state;
    /* Ranks go round three nodes. The first has two servers, the second one, and the third none. */
    struct member members[18];
    for (int rank = 0; rank < 18; rank++)
        members[rank] = (struct member){rank % 3, 1, .accelerators = rank == 0 || rank == 9 || rank == 4};
    struct workgroups groups;
    assert_ok(workgroups_create(members, 18, &groups));
    const int expected[] = {0, 4, 0, 0, 4, 0, 0, 4, 9, 9, 4, 9, 9, 4, 4, 9, 4, 4};
    assert_memory_equal(groups.server_of, expected, sizeof expected);
    assert_int_equal(groups.servers, 3);

    int64_t surplus[18] = {[0] = -10, [9] = -10, [1] = -3, [3] = 6, [12] = 8, [7] = 3, [8] = 6};
    struct move moves[18];
    assert_int_equal(workgroups_match(&groups, surplus, 9, moves), 2);
    assert_true(moves[0].peer == 12 && moves[0].count == 8 && moves[1].peer == 8 && moves[1].count == 2);
    workgroups_destroy(&groups);
}

static void check_moves(const struct job *job, int ranks)
{
    struct workgroups groups;
    assert_ok(workgroups_create(job->members, ranks, &groups));
    int64_t sent[MOST_RANKS][MOST_RANKS] = {0};
    for (int rank = 0; rank < ranks; rank++) {
        int64_t surplus[MOST_RANKS], total = 0;
        for (int other = 0; other < ranks; other++)
            surplus[other] = job->offers[other].samples - job->shares[other];
        const int64_t own = surplus[rank];
        struct move moves[MOST_RANKS];
        for (int i = workgroups_match(&groups, surplus, rank, moves) - 1; i >= 0; i--) {
            assert_true(moves[i].count > 0 && sent[rank][moves[i].peer] == 0);
            total += sent[rank][moves[i].peer] = own > 0 ? moves[i].count : -moves[i].count;
        }
        assert_int_equal(total, own);
    }
    for (int rank = 0; rank < ranks; rank++)
        for (int other = 0; other < ranks; other++)
            assert_int_equal(sent[rank][other], -sent[other][rank]);
    workgroups_destroy(&groups);
}

static void on_random_jobs_both_ends_agree_on_every_move_and_no_sample_is_lost(void **state)
{
    (void)state;
    srand48(7);
    for (int trial = 0; trial < 400; trial++) {
        struct job job;
        const int ranks = 1 + lrand48() % MOST_RANKS;
        int64_t samples = 0, cpu_samples = 0;
        for (int rank = 0; rank < ranks; rank++) {
            job.members[rank] = (struct member){lrand48() % (rank + 1), rank == 0 ? 1 : lrand48() % 3,
                                                .accelerators = rank == ranks - 1 || lrand48() % 8 == 0};
            job.offers[rank] = (struct offer){lrand48() % 3 ? lrand48() % 1000 : 0,
                                              .sample_seconds = drand48() * (lrand48() % 2)};
            samples += job.offers[rank].samples;
        }
        struct sharing sharing = sharing_of(&job, ranks);
        assert_ok(shares_by_cost(&sharing));
        check_moves(&job, ranks);
        const double alpha = trial % 11 / 10.0;
        assert_ok(shares_by_alpha(&sharing, alpha));
        check_moves(&job, ranks);
        for (int rank = 0; rank < ranks; rank++) {
            cpu_samples += job.cpu_shares[rank];
            assert_true(job.members[rank].cores > 0 || job.cpu_shares[rank] == 0);
            assert_true(job.members[rank].accelerators > 0 || job.cpu_shares[rank] == job.shares[rank]);
        }
        assert_int_equal(cpu_samples, llround(alpha * samples));
    }
}

static void samples_move_for_equal_finish_times_but_not_for_noise(void **state)
{
    (void)state;
    struct job job = {.members = {{.cores = 1}, {.cores = 1}},
                      .offers = {{1000, .sample_seconds = 1e-3}, {1000, .sample_seconds = 3e-3}}};
    struct sharing sharing = sharing_of(&job, 2);
    assert_ok(shares_by_cost(&sharing));
    assert_int_equal(job.shares[0], 1500);
    job.offers[1].sample_seconds = 1.04e-3;
    assert_ok(shares_by_cost(&sharing));
    assert_int_equal(job.shares[0], 1000);
    job.offers[0].sample_seconds = 1e-8; /* the whole call is shorter than a message */
    job.offers[1].sample_seconds = 3e-8;
    assert_ok(shares_by_cost(&sharing));
    assert_int_equal(job.shares[0], 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_join_a_server_on_their_node_or_else_are_spread_evenly),
        cmocka_unit_test(on_random_jobs_both_ends_agree_on_every_move_and_no_sample_is_lost),
        cmocka_unit_test(samples_move_for_equal_finish_times_but_not_for_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
