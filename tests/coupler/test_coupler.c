/* Runs the coupler's cases on one to four ranks. */
#include "host.h"

int main(void)
{
#define LIST_CASE(name) cmocka_unit_test(name),
    const struct CMUnitTest tests[] = {COUPLER_CASES(LIST_CASE)};
    return run_on_ranks(tests, start_runtime, stop_runtime, 1, 2, 3, 4);
}
