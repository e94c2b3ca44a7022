/* Who serves whom, and who sends samples to whom, on jobs of several nodes. */
#include "tests/support/support.h"

#include "src/infer/pace.h"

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

/* Two ranks of one core that bring equal parts. A sample takes the first 1 ms. */
struct pair {
    struct paces paces[2];
    double slowdown; /* of the second */
    double seconds;  /* of all calls */
};

/* Returns the share of the second rank, which also loses `delay` seconds. */
static int64_t call_pair(struct pair *pair, int64_t samples, double delay)
{
    struct job job = {.members = {{.cores = 1}, {.cores = 1}}};
    for (int rank = 0; rank < 2; rank++) {
        paces_choose(&pair->paces[rank], samples);
        job.offers[rank] = pace_offer(current_pace(&pair->paces[rank]), samples / 2, 1);
    }
    struct sharing sharing = sharing_of(&job, 2);
    assert_ok(shares_by_cost(&sharing));
    double seconds[] = {1e-3 * job.shares[0], 1e-3 * job.shares[1] * pair->slowdown + delay};
    for (int rank = 0; rank < 2; rank++)
        if (job.shares[rank] > 0)
            pace_learn(current_pace(&pair->paces[rank]), 1, (struct timing){job.shares[rank], seconds[rank]});
        else
            pace_sit_out(current_pace(&pair->paces[rank]), sharing.finish_seconds);
    pair->seconds += fmax(seconds[0], seconds[1]);
    return job.shares[1];
}

static void the_noise_of_small_calls_leaves_large_ones_balanced(void **state)
{
    (void)state;
    struct pair pair = {.slowdown = 1};
    call_pair(&pair, 2, 0.5);
    for (int round = 0; round < 5; round++) {
        assert_int_equal(call_pair(&pair, 1000, 0), 500);
        for (int call = 0; call < 4; call++)
            call_pair(&pair, 4, 3e-3 * round);
    }
}

static void a_rank_that_started_slowly_soon_gets_its_share_back(void **state)
{
    (void)state;
    struct pair pair = {.slowdown = 1};
    call_pair(&pair, 8, 0.5);
    assert_int_equal(call_pair(&pair, 8, 0), 0);
    while (call_pair(&pair, 8, 0) != 4)
        require(pair.seconds < 1.5, "it is still left out after twice the time that it lost");
}

static void trying_a_rank_that_stays_slow_costs_little(void **state)
{
    (void)state;
    struct pair pair = {.slowdown = 50};
    const int calls = 20000;
    for (int call = 0; call < calls; call++)
        call_pair(&pair, 8, 0);
    const double ratio = pair.seconds / (calls * 8e-3);
    require(ratio < 1.02, "the calls take %.3f times as long as on the fast rank alone", ratio);
}

static void a_rank_that_no_move_is_worth_keeps_its_price(void **state)
{
    (void)state;
    struct paces paces = {0};
    paces_choose(&paces, 20);
    pace_learn(current_pace(&paces), 1, (struct timing){10, 1e-5});
    for (int call = 0; call < 1000; call++)
        pace_sit_out(current_pace(&paces), 1e-5);
    assert_true(fabs(pace_offer(current_pace(&paces), 0, 1).sample_seconds - 1e-6) < 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_join_a_server_on_their_node_or_else_are_spread_evenly),
        cmocka_unit_test(on_random_jobs_both_ends_agree_on_every_move_and_no_sample_is_lost),
        cmocka_unit_test(samples_move_for_equal_finish_times_but_not_for_noise),
        cmocka_unit_test(the_noise_of_small_calls_leaves_large_ones_balanced),
        cmocka_unit_test(a_rank_that_started_slowly_soon_gets_its_share_back),
        cmocka_unit_test(trying_a_rank_that_stays_slow_costs_little),
        cmocka_unit_test(a_rank_that_no_move_is_worth_keeps_its_price),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
