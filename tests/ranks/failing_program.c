/* Cases that pass, skip, and fail on one rank only, for the test of run_on_ranks itself. */
#include "tests/support/ranks.h"

static void passes(void **state)
{
    (void)state;
}

static void skips(void **state)
{
    (void)state;
    skip_because("it must");
}

static void fails_on_rank_2(void **state)
{
    (void)state;
    require(test_rank() != 2, "rank 2 objects");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(passes), cmocka_unit_test(skips),
                                       cmocka_unit_test(fails_on_rank_2)};
    return run_on_ranks(tests, NULL, NULL, 3, 2);
}
