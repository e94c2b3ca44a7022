/* The coupler's memory over many steps, on one rank: MPI's own pools grow at times that no test can foresee.
 */
#include "host.h"

#include <malloc.h>

static double heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static void memory_stays_flat(void **state)
{
    (void)state;
    enum { SETTLING_CALLS = 300, CALLS = 10000 };
    struct host host;
    host_open(&host, MIX, (yoke_coupler_options){0});
    double settled = 0;
    for (int call = 0; call < SETTLING_CALLS + CALLS; call++) {
        settled = call == SETTLING_CALLS ? heap_bytes() : settled;
        host_step(&host, call);
    }
    assert_true(heap_bytes() - settled < CALLS);
    host_close(&host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_stays_flat)};
    return run_on_ranks(tests, start_runtime, stop_runtime, 1);
}
