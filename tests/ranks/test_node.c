/* How cores and accelerators are shared out, on made-up nodes. */
#include "tests/support/support.h"

#include "src/runtime/allot.h"

#include <string.h>

enum { MAX_RANKS = 8 };

/* A string has a character for each core: x where the rank may run. Shares that are shared end in "!". */
static void check_shares(const char *const *allowed, const char *const *expected)
{
    int ranks = 0;
    while (allowed[ranks])
        ranks++;
    const int width = strlen(allowed[0]);
    for (int rank = 0; rank < ranks; rank++) {
        struct cpu_mask cores[MAX_RANKS] = {0};
        for (int other = 0; other < ranks; other++)
            for (int core = 0; core < width; core++)
                if (allowed[other][core] == 'x')
                    mask_add(&cores[other], core);
        char share[32] = "";
        share[width] = allot_cores(cores, ranks, rank) ? '!' : '\0';
        for (int core = 0; core < width; core++)
            share[core] = mask_has(&cores[rank], core) ? 'x' : '.';
        assert_string_equal(share, expected[rank]);
    }
}

#define RANKS(...) ((const char *[]){__VA_ARGS__, NULL})

static void unbound_ranks_get_consecutive_cores(void **state)
{
    (void)state;
    check_shares(RANKS("xxxxxxxx", "xxxxxxxx", "xxxxxxxx"), RANKS("xxx.....", "...xxx..", "......xx"));
    check_shares(RANKS("x.x..xx.", "x.x..xx."), RANKS("x.x.....", ".....xx."));
}

static void ranks_bound_to_a_socket_share_that_socket(void **state)
{
    (void)state;
    check_shares(RANKS("xxxx....", "....xxxx", "xxxx...."), RANKS("xx......", "....xxxx", "..xx...."));
}

static void ranks_with_cores_of_their_own_keep_them(void **state)
{
    (void)state;
    check_shares(RANKS("..x.", "x..x"), RANKS("..x.", "x..x"));
}

static void overlapping_masks_leave_every_rank_a_core(void **state)
{
    (void)state;
    check_shares(RANKS("xxxx", "x...", "xx.."), RANKS("..xx", "x...", ".x.."));
    check_shares(RANKS("xxx.", ".xxx"), RANKS("xx..", "..xx"));
}

static void more_ranks_than_cores_spread_evenly(void **state)
{
    (void)state;
    check_shares(RANKS("xx", "xx", "xx", "xx"), RANKS("x.!", ".x!", "x.!", ".x!"));
    check_shares(RANKS(".xx", ".xx", ".xx"), RANKS(".x.!", "..x", ".x.!"));
}

static void every_device_is_used_and_loads_differ_by_one_at_most(void **state)
{
    (void)state;
    assert_int_equal(allot_devices(0, 3, 1).count, 0);
    for (int devices = 1; devices <= 8; devices++)
        for (int ranks = 1; ranks <= 20; ranks++) {
            int users[8] = {0};
            for (int rank = 0; rank < ranks; rank++) {
                const struct device_range range = allot_devices(devices, ranks, rank);
                assert_in_range(range.count, devices > ranks ? devices / ranks : 1,
                                (devices + ranks - 1) / ranks);
                assert_in_range(range.first + range.count, 1, devices);
                for (int i = 0; i < range.count; i++)
                    users[range.first + i]++;
            }
            for (int device = 0; device < devices; device++)
                assert_in_range(users[device], ranks > devices ? ranks / devices : 1,
                                (ranks + devices - 1) / devices);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unbound_ranks_get_consecutive_cores),
        cmocka_unit_test(ranks_bound_to_a_socket_share_that_socket),
        cmocka_unit_test(ranks_with_cores_of_their_own_keep_them),
        cmocka_unit_test(overlapping_masks_leave_every_rank_a_core),
        cmocka_unit_test(more_ranks_than_cores_spread_evenly),
        cmocka_unit_test(every_device_is_used_and_loads_differ_by_one_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
