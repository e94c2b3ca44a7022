/* Messages between 1 to 4 ranks, and failures on some of them only. */
#include "tests/support/ranks.h"

#include "src/comm/comm.h"

#include <sched.h>
#include <unistd.h>

enum { MAX_RANKS = 4, MAX_ITEMS = 3 * MAX_RANKS };

static struct comm comm;
static int rank, ranks, last;

static int open_comm(void **state)
{
    (void)state;
    rank = test_rank();
    ranks = test_ranks();
    last = ranks - 1;
    return comm_open(&comm, NULL, true);
}

static int close_comm(void **state)
{
    (void)state;
    comm_close(&comm);
    return 0;
}

static void complete(struct comm_request *request)
{
    assert_non_null(request);
    while (!comm_test(request))
        sched_yield();
}

static void ranks_are_the_launchers(void **state)
{
    (void)state;
    assert_int_equal(comm.rank, rank);
    assert_int_equal(comm.size, ranks);
    assert_int_equal(comm.node_rank, rank);
    assert_int_equal(comm.node_size, ranks);
}

static void reductions_match_their_formulas(void **state)
{
    (void)state;
    const double expected[][2] = {[YOKE_SUM] = {ranks * (ranks + 1) / 2.0, -last * ranks / 2.0},
                                  [YOKE_MIN] = {1, -last},
                                  [YOKE_MAX] = {ranks, 0}};
    for (int reduction = YOKE_SUM; reduction <= YOKE_MAX; reduction++) {
        double values[] = {rank + 1, -rank};
        assert_ok(comm_reduce(&comm, values, 2, reduction));
        assert_true(values[0] == expected[reduction][0] && values[1] == expected[reduction][1]);
    }
}

static void every_rank_gets_the_same_bits_and_any_nan(void **state)
{
    (void)state;
    for (int reduction = YOKE_SUM; reduction <= YOKE_MAX; reduction++)
        for (int culprit = 0; culprit < ranks; culprit++) {
            double values[] = {rank == culprit ? NAN : 1, rank == culprit ? -0.0 : 0.0,
                               rank == culprit ? 1e16 : 0.7 * (rank + 1)};
            assert_ok(comm_reduce(&comm, values, 3, reduction));
            assert_true(isnan(values[0]));
            for (int i = 1; i < 3; i++) {
                int64_t bits, all[MAX_RANKS];
                memcpy(&bits, &values[i], sizeof bits);
                assert_ok(comm_gather_all(&comm, bits, all));
                assert_int_equal(bits, all[0]);
            }
        }
}

static void gathering_keeps_64_bits(void **state)
{
    (void)state;
    int64_t all[MAX_RANKS], on_node[MAX_RANKS];
    const int64_t mine = ((int64_t)rank << 60) + 1;
    assert_ok(comm_gather_all(&comm, mine, all));
    assert_ok(comm_gather_node(&comm, &mine, sizeof mine, on_node));
    for (int64_t other = 0; other < ranks; other++) {
        assert_int_equal(all[other], (other << 60) + 1);
        assert_int_equal(on_node[other], all[other]);
    }
}

/* Pairs of ranks exchange 0 to 3 items, and not as many each way. */
static int items_between(int from, int to)
{
    return (from + 2 * to + 1) % 4;
}

struct mail {
    double send[MAX_ITEMS], receive[MAX_ITEMS];
    int64_t send_starts[MAX_RANKS + 1], receive_starts[MAX_RANKS + 1];
};

static void write_mail(struct mail *mail, int round)
{
    *mail = (struct mail){0};
    for (int to = 0; to < ranks; to++) {
        mail->send_starts[to + 1] = mail->send_starts[to] + items_between(rank, to);
        for (int i = 0; i < items_between(rank, to); i++)
            mail->send[mail->send_starts[to] + i] = 1000 * round + 100 * rank + 10 * to + i;
    }
    assert_ok(comm_swap_starts(&comm, mail->send_starts, mail->receive_starts));
}

static void check_mail(const struct mail *mail, int round)
{
    assert_int_equal(mail->receive_starts[0], 0);
    for (int from = 0; from < ranks; from++) {
        assert_int_equal(mail->receive_starts[from + 1] - mail->receive_starts[from],
                         items_between(from, rank));
        for (int i = 0; i < items_between(from, rank); i++)
            assert_true(mail->receive[mail->receive_starts[from] + i] ==
                        1000 * round + 100 * from + 10 * rank + i);
    }
}

static yoke_status deliver(struct mail *mail)
{
    return comm_all_to_all(&comm, sizeof(double), mail->send, mail->send_starts, mail->receive,
                           mail->receive_starts);
}

static struct comm_request *post(struct mail *mail)
{
    return comm_start_exchange(&comm, mail->send, mail->send_starts, mail->receive, mail->receive_starts);
}

static void uneven_messages_arrive_in_place(void **state)
{
    (void)state;
    struct mail mail;
    write_mail(&mail, 1);
    assert_ok(deliver(&mail));
    check_mail(&mail, 1);
    const int64_t nothing[MAX_RANKS + 1] = {0};
    assert_ok(comm_all_to_all(&comm, 1, NULL, nothing, NULL, nothing));
}

static void counts_keep_64_bits(void **state)
{
    (void)state;
    int64_t send_starts[MAX_RANKS + 1], receive_starts[MAX_RANKS + 1];
    for (int64_t to = 0; to <= ranks; to++)
        send_starts[to] = to * (rank + 1) << 40;
    assert_ok(comm_swap_starts(&comm, send_starts, receive_starts));
    for (int64_t from = 0; from <= ranks; from++)
        assert_int_equal(receive_starts[from], from * (from + 1) / 2 << 40);
}

static void a_message_may_exceed_2_gb(void **state)
{
    (void)state;
    const int64_t bytes = ((int64_t)1 << 31) + 12345, stride = 1000003;
    if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < 3 * bytes)
        skip_because("a message of 2 GB needs 6 GB of memory");
    /* Pages that the sender never writes take no memory. */
    unsigned char *buffer = calloc(bytes, 1);
    require(buffer, "no memory");
    for (int64_t at = bytes - 1; rank == 0 && at >= 0; at -= stride)
        buffer[at] = 1 + at % 251;
    const int64_t send_starts[] = {0, 0, rank == 0 ? bytes : 0};
    int64_t receive_starts[3];
    assert_ok(comm_swap_starts(&comm, send_starts, receive_starts));
    assert_ok(comm_all_to_all(&comm, 1, buffer, send_starts, buffer, receive_starts));
    for (int64_t at = bytes - 1; at >= 0; at -= stride)
        assert_int_equal(buffer[at], 1 + at % 251);
    free(buffer);
}

/* Odd ranks start the non-blocking calls after a blocking one, and even ranks before it. */
static void non_blocking_calls_overlap_each_other_and_blocking_ones(void **state)
{
    (void)state;
    struct mail mails[3];
    for (int round = 0; round < 3; round++)
        write_mail(&mails[round], round);
    if (rank % 2)
        assert_ok(deliver(&mails[2]));
    double sum = rank, most = rank;
    struct comm_request *requests[4];
    requests[0] = post(&mails[0]);
    requests[1] = comm_start_reduce(&comm, &sum, 1, YOKE_SUM);
    requests[2] = post(&mails[1]);
    requests[3] = comm_start_reduce(&comm, &most, 1, YOKE_MAX);
    if (rank % 2 == 0)
        assert_ok(deliver(&mails[2]));
    for (int i = 3; i >= 0; i--)
        complete(requests[i]);
    for (int round = 0; round < 3; round++)
        check_mail(&mails[round], round);
    assert_true(sum == last * ranks / 2.0 && most == last);
}

static yoke_status fail_if(bool fails)
{
    return fails ? YOKE_FAIL(rank % 2 ? YOKE_ERROR_SYSTEM : YOKE_ERROR_INPUT, "broken on %d", rank) : YOKE_OK;
}

static void check_failure_of(int culprit, yoke_status status)
{
    const char place[] = {'o', 'n', ' ', '0' + culprit, 0};
    assert_fails(status, culprit % 2 ? YOKE_ERROR_SYSTEM : YOKE_ERROR_INPUT, "broken", place);
}

static void all_get_the_lowest_failure(void **state)
{
    (void)state;
    for (int culprit = 0; culprit < ranks; culprit++) {
        check_failure_of(culprit, comm_finish(&comm, fail_if(rank >= culprit)));
        assert_ok(comm_finish(&comm, YOKE_OK));
    }
}

static yoke_status four_steps(int culprit, int failing_step)
{
    double value = 1;
    int64_t all[MAX_RANKS + 1], nothing[MAX_RANKS + 1] = {0};
    YOKE_TRY(fail_if(rank == culprit && failing_step == 0));
    YOKE_TRY(comm_reduce(&comm, &value, 1, YOKE_SUM));
    YOKE_TRY(fail_if(rank == culprit && failing_step == 1));
    YOKE_TRY(comm_gather_all(&comm, 1, all));
    YOKE_TRY(fail_if(rank == culprit && failing_step == 2));
    YOKE_TRY(comm_swap_starts(&comm, nothing, all));
    YOKE_TRY(fail_if(rank == culprit && failing_step == 3));
    return comm_all_to_all(&comm, 1, NULL, nothing, NULL, nothing);
}

static void one_rank_may_fail_before_any_blocking_call(void **state)
{
    (void)state;
    for (int culprit = 0; culprit < ranks; culprit++)
        for (int step = 0; step < 4; step++) {
            check_failure_of(culprit, comm_finish(&comm, four_steps(culprit, step)));
            assert_ok(comm_finish(&comm, four_steps(-1, 0)));
        }
}

static void a_shared_failure_lasts_until_the_call_ends(void **state)
{
    (void)state;
    if (rank != last) {
        check_failure_of(last, four_steps(-1, 0));
        check_failure_of(last, four_steps(-1, 0));
    }
    check_failure_of(last, comm_finish(&comm, fail_if(rank == last)));
}

static void a_rank_that_closes_early_fails_the_others(void **state)
{
    (void)state;
    for (int call = 0; rank != last && call < 2; call++)
        assert_fails(comm_finish(&comm, four_steps(-1, 0)), YOKE_ERROR_INPUT, "is destroying its runtime");
    comm_await_closing(&comm);
    assert_ok(comm_finish(&comm, YOKE_OK));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_the_launchers),
        cmocka_unit_test(reductions_match_their_formulas),
        cmocka_unit_test(every_rank_gets_the_same_bits_and_any_nan),
        cmocka_unit_test(gathering_keeps_64_bits),
        cmocka_unit_test(uneven_messages_arrive_in_place),
        cmocka_unit_test(counts_keep_64_bits),
        cmocka_unit_test(all_get_the_lowest_failure),
        cmocka_unit_test(one_rank_may_fail_before_any_blocking_call),
        cmocka_unit_test(a_shared_failure_lasts_until_the_call_ends),
        cmocka_unit_test(a_rank_that_closes_early_fails_the_others),
        cmocka_unit_test(non_blocking_calls_overlap_each_other_and_blocking_ones),
        cmocka_unit_test(a_message_may_exceed_2_gb),
    };
    /* The last case is for two ranks, and the one before it for several. */
    const size_t left_out = test_ranks() == 1 ? 2 : test_ranks() > 2;
    return run_cases_on_ranks(tests, sizeof tests / sizeof *tests - left_out, open_comm, close_comm,
                              (const int[]){1, 2, 3, 4, 0});
}
