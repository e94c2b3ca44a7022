/* The gradient exchange on more ranks than a test can really start, and its targets on simulated clusters. */
#include "bench/exchange/cluster.h"
#include "tests/support/support.h"

/* The lines of summing_rank. */
enum { DIRECT_FUSED, DIRECT_APART, RING_FUSED, RING_APART, SERVER_FUSED, SERVER_APART, SUMS };

struct sum {
    double error;
    unsigned long hash;
    long bytes, rounds;
};

static void run_sums(int ranks, struct sum *sums)
{
    FILE *output = launch_nodes(fabrics[0], ranks, 1, "\"$YOKE_BUILD_DIR/tests/simulation/summing_rank\"");
    require(output, "the run on %d ranks failed", ranks);
    for (struct sum *sum = sums; sum < sums + SUMS; sum++) {
        char line[256], *rest = line;
        require(fgets(line, sizeof line, output), "the run on %d ranks stopped short", ranks);
        sum->error = strtod(rest, &rest);
        sum->hash = strtoul(rest, &rest, 10);
        sum->bytes = strtol(rest, &rest, 10);
        sum->rounds = strtol(rest, &rest, 10);
    }
    fclose(output);
}

/* One row, a prime, 6 x 2, 2 x 11, 8 x 8 and 8 x 3 x 3. */
static void any_grid_gives_the_same_bits_by_every_route_in_few_bytes_and_rounds(void **state)
{
    (void)state;
    const struct {
        int ranks, direct_rounds, ring_rounds;
    } grids[] = {{7, 2, 12}, {13, 2, 24}, {12, 4, 12}, {22, 4, 22}, {64, 4, 28}, {72, 6, 22}};
    for (size_t i = 0; i < sizeof grids / sizeof *grids; i++) {
        const int ranks = grids[i].ranks;
        struct sum sums[SUMS];
        run_sums(ranks, sums);
        const double least_bytes = 2.0 * (ranks - 1) / ranks * 4000 * sizeof(float);
        for (int sum = 0; sum < SUMS; sum++) {
            assert_true(sums[sum].error <= 0.5 * (ranks - 1));
            assert_int_equal(sums[sum].hash, sums[0].hash);
            if (sum < SERVER_FUSED)
                assert_near(sums[sum].bytes, least_bytes, 0.01 * least_bytes);
        }
        assert_int_equal(sums[DIRECT_FUSED].rounds, grids[i].direct_rounds);
        assert_int_equal(sums[RING_FUSED].rounds, grids[i].ring_rounds);
    }
}

/* torchvision's count for ResNet-50. */
static void the_deep_network_has_its_published_size(void **state)
{
    (void)state;
    const struct network network = make_network(RESNET_50);
    int64_t parameters = 0;
    for (int i = 0; i < network.count; i++)
        parameters += network.layers[i].parameters;
    assert_int_equal(parameters, 25557032);
}

static void assert_meets_targets(enum network_name network, struct fabric fabric, int ranks)
{
    const struct outcome outcome = run_cluster((struct cluster_job){network, fabric, ranks, .batch = BATCH});
    const int best = best_baseline(&outcome);
    require(meets_targets(&outcome), "%s on %d ranks at %d Gb/s takes %g s, predicted as %g s; %s takes %g s",
            make_network(network).name, ranks, fabric.gigabits_per_second, outcome.seconds[GRADREDUCE],
            outcome.predicted_seconds[GRADREDUCE], rules[best].name, outcome.seconds[best]);
}

/* ./quickstart simulate runs every count of ranks. */
static void gradreduce_is_behind_no_rule_and_is_predicted_within_5_percent(void **state)
{
    (void)state;
    for (int fabric = 0; fabric < FABRICS; fabric++) {
        for (int network = 0; network < NETWORKS; network++)
            assert_meets_targets(network, fabrics[fabric], 4);
        assert_meets_targets(HEINEX_32, fabrics[fabric], 16);
    }
    assert_meets_targets(HEINEX_8, fabrics[0], 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_grid_gives_the_same_bits_by_every_route_in_few_bytes_and_rounds),
        cmocka_unit_test(the_deep_network_has_its_published_size),
        cmocka_unit_test(gradreduce_is_behind_no_rule_and_is_predicted_within_5_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
