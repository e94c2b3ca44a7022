/* The four parallel modes on two to four ranks against one, and ranks that disagree. */
#include "cases.h"

#include "tests/support/ranks.h"

#include <math.h>

#define MODES (YOKE_PARALLEL_MODEL + 1)

/* Uneven shards, empty ones, and more pieces than a pipeline holds back. */
static const int64_t batches[] = {37, 1, 2, 7};
enum { STEPS = sizeof batches / sizeof *batches };

static const struct problem two_layers = {
    NULL, (const yoke_layer[]){{false, 2, 3, 3, 2, 1, YOKE_TANH, 0}, {true, 3, 1, 2, 1, 0, YOKE_IDENTITY, 0}},
    2,    37,
    9,    5};

struct results {
    float losses[STEPS + 1]; /* the last is over the whole data set */
    float *gradients;
    int64_t count;
};

static struct results train(yoke_runtime *runtime, const struct problem *problem,
                            yoke_trainer_options options)
{
    options.optimiser = YOKE_SGD;
    options.momentum = 0.5;
    struct session session = open_session(runtime, problem, NULL, &options);
    struct results results = {.count = session.parameters};
    for (int step = 0; step < STEPS; step++)
        results.losses[step] = (float)step_on_first(&session, batches[step], 0.05);
    double loss;
    assert_ok(yoke_dataset_evaluate(session.dataset, &loss));
    results.losses[STEPS] = (float)loss;
    results.gradients = copy_of(gradients_of(&session), session.parameters);
    close_session(&session);
    return results;
}

/* On one rank the mode makes no difference, so each rank tries another. */
static struct results train_alone(const struct problem *problem)
{
    yoke_runtime *runtime;
    assert_ok(stop_runtime(NULL));
    assert_ok(yoke_runtime_create(&(yoke_runtime_options){"cpu", .cores = 1}, &runtime));
    const struct results results = train(runtime, problem, (yoke_trainer_options){.parallel = test_rank()});
    assert_ok(yoke_runtime_destroy(runtime));
    return results;
}

static void check_modes(const struct problem *problem)
{
    const struct results expected = train_alone(problem);
    for (int mode = 0; mode < MODES; mode++) {
        const struct results results =
            train(runtime_with("cpu", NULL, 1), problem, (yoke_trainer_options){.parallel = mode});
        assert_close("losses", results.losses, expected.losses, STEPS + 1, 1e-6);
        assert_close("gradients", results.gradients, expected.gradients, expected.count, TOLERANCE);
        free(results.gradients);
    }
    free(expected.gradients);
}

static void modes_follow_one_rank(void **state)
{
    (void)state;
    check_modes(&small_heinex);
}

static void ranks_may_outnumber_layers(void **state)
{
    (void)state;
    check_modes(&two_layers);
}

/* Each mode takes over from a checkpoint of the one before, and the first from one made by PyTorch. */
static void modes_resume_each_other(void **state)
{
    (void)state;
    for (int mode = 0; mode < MODES; mode++) {
        struct session session =
            open_session(runtime_with("cpu", NULL, 1), &odd, NULL, &(yoke_trainer_options){.parallel = mode});
        float losses[TRAJECTORY_STEPS];
        assert_ok(
            yoke_trainer_resume(session.trainer, mode ? "handed.safetensors" : data_path("checkpoint-1")));
        const int steps = (int)yoke_trainer_get_report(session.trainer)->steps,
                  halt = mode < 2 ? steps + 1 : steps;
        follow_schedule(&session, steps, halt, 0.02, losses);
        assert_ok(yoke_trainer_save(session.trainer, "handed.safetensors", NULL));
        follow_schedule(&session, halt, TRAJECTORY_STEPS, 0.02, losses);
        assert_trajectory_end(&session, "adam");
        close_session(&session);
    }
}

static void shards_and_messages_are_reported(void **state)
{
    (void)state;
    const yoke_trainer_options per_layer = {.fusion.method = YOKE_FUSION_PER_LAYER};
    struct session session = open_session(runtime_with("cpu", NULL, 1), &odd, NULL, &per_layer);
    step_on_first(&session, 11, 0);
    const yoke_trainer_report *report = yoke_trainer_get_report(session.trainer);
    const int rank = test_rank(), ranks = test_ranks();
    assert_int_equal(report->devices.samples[YOKE_CPU], 11 * (rank + 1) / ranks - 11 * rank / ranks);
    assert_int_equal(report->exchange->messages, odd.depth);
    assert_gradients_as_pytorch(&session);
    close_session(&session);
}

static void a_bad_sample_on_one_rank_stops_all(void **state)
{
    (void)state;
    for (int mode = 0; mode < MODES; mode++) {
        struct session session =
            open_session(runtime_with("cpu", NULL, 1), &odd, NULL, &(yoke_trainer_options){.parallel = mode});
        session.targets[10 * session.output_floats] = NAN;
        assert_ok(yoke_dataset_changed(session.dataset));
        assert_fails(
            yoke_trainer_step(session.trainer, session.dataset, (int64_t[]){0, 1, 2, 10}, 4, 0.1, NULL),
            YOKE_ERROR_NUMERICAL, "not finite");
        assert_memory_equal(parameters_of(&session), session.first_parameters,
                            session.parameters * sizeof(float));
        step_on_first(&session, 4, 0.1);
        close_session(&session);
    }
}

static bool is_odd_one_out(void)
{
    return test_rank() == test_ranks() - 1;
}

static void ranks_with_different_set_ups_fail(void **state)
{
    (void)state;
    const bool differs = is_odd_one_out();
    yoke_runtime *runtime = runtime_with("cpu", NULL, 1);
    struct session session = open_session(runtime, &odd, NULL, NULL);
    yoke_dataset *dataset;
    yoke_trainer *trainer;
    assert_fails(
        yoke_dataset_create(session.network, session.inputs, session.targets, 11 - differs, 13, 17, &dataset),
        YOKE_ERROR_INPUT, "different numbers or sizes of samples");
    assert_fails(
        yoke_trainer_create(session.network, &(yoke_trainer_options){.optimiser = differs}, &trainer),
        YOKE_ERROR_INPUT, "different optimisers");
    assert_fails(yoke_trainer_create(session.network, &(yoke_trainer_options){.parallel = differs}, &trainer),
                 YOKE_ERROR_INPUT, "different parallel modes");
    assert_fails(yoke_trainer_resume(session.trainer, data_path(differs ? "absent" : "checkpoint-1")),
                 YOKE_ERROR_INPUT, "absent");
    session.targets[100] += differs ? 1 : 0;
    assert_fails(yoke_dataset_changed(session.dataset), YOKE_ERROR_INPUT, "different targets");
    close_session(&session);

    for (int by_seed = 0; by_seed < 2; by_seed++) {
        yoke_network *network;
        assert_ok(yoke_network_create(runtime, odd.layers, odd.depth - (differs && !by_seed),
                                      &(yoke_network_options){.seed = differs && by_seed}, &network));
        assert_fails(yoke_trainer_create(network, NULL, &trainer), YOKE_ERROR_INPUT,
                     by_seed ? "different parameters or seeds" : "different layers");
        yoke_network_destroy(network);
    }
}

static void ranks_with_different_steps_fail_and_recover(void **state)
{
    (void)state;
    const bool differs = is_odd_one_out();
    for (int mode = 0; mode < MODES; mode += YOKE_PARALLEL_MODEL) {
        struct session session =
            open_session(runtime_with("cpu", NULL, 1), &odd, NULL, &(yoke_trainer_options){.parallel = mode});
        yoke_trainer *trainer = session.trainer;
        yoke_dataset *dataset = session.dataset;
        const int64_t batch[] = {0, 1, 2, 99};
        float losses[TRAJECTORY_STEPS];
        follow_schedule(&session, 0, 2, 0.02, losses);
        assert_fails(yoke_trainer_step(trainer, dataset, batch, 2 + differs, 0.1, NULL), YOKE_ERROR_INPUT,
                     "different batches");
        assert_fails(yoke_trainer_step(trainer, dataset, batch, 3, differs, NULL), YOKE_ERROR_INPUT,
                     "different learning rates");
        assert_fails(yoke_trainer_step(trainer, dataset, batch, 3 + differs, 0.1, NULL), YOKE_ERROR_INPUT,
                     "entry 3 of the batch is 99");
        assert_fails(differs ? yoke_dataset_evaluate(dataset, NULL)
                             : yoke_trainer_step(trainer, dataset, batch, 3, 0.1, NULL),
                     YOKE_ERROR_INPUT, "a different call");

        const float *current = parameters_of(&session);
        assert_ok(differs ? yoke_network_set_parameters(session.network, session.first_parameters) : YOKE_OK);
        assert_fails(yoke_trainer_step(trainer, dataset, batch, 3, 0.1, NULL), YOKE_ERROR_INPUT,
                     "different parameters");
        assert_ok(differs ? yoke_network_set_parameters(session.network, current) : YOKE_OK);
        follow_schedule(&session, 2, 3, 0.02, losses);
        assert_ok(differs ? yoke_network_set_parameters(session.network, parameters_of(&session)) : YOKE_OK);
        follow_schedule(&session, 3, TRAJECTORY_STEPS, 0.02, losses);
        assert_trajectory_end(&session, "adam");
        close_session(&session);
    }
}

static void bits_do_not_depend_on_plan_policy_or_cores(void **state)
{
    (void)state;
    const struct {
        const char *policy;
        int cores;
        yoke_trainer_options options;
    } runs[] = {
        {NULL, 1, {.fusion.method = YOKE_FUSION_BEST}},
        {NULL, 1, {.fusion.method = YOKE_FUSION_PER_LAYER}},
        {"lws", 2, {.fusion.method = YOKE_FUSION_ONE_MESSAGE}},
        {"dmda", 3, {.parallel = YOKE_PARALLEL_RING}},
    };
    const struct results expected = train(runtime_with("cpu", NULL, 1), &small_heinex, runs[0].options);
    for (size_t i = 1; i < sizeof runs / sizeof *runs; i++) {
        const struct results results =
            train(runtime_with("cpu", runs[i].policy, runs[i].cores), &small_heinex, runs[i].options);
        assert_memory_equal(results.losses, expected.losses, sizeof expected.losses);
        assert_memory_equal(results.gradients, expected.gradients, expected.count * sizeof(float));
        free(results.gradients);
    }
    free(expected.gradients);
}

/* The trainer goes by the exchange's report: on the slow link it holds every piece, and on the fast one none.
 */
static void bits_do_not_depend_on_holding_pieces(void **state)
{
    (void)state;
    float *first = NULL;
    for (int fast = 0; fast < 2; fast++) {
        struct session session = open_session(runtime_with("cpu", NULL, 1), &small_heinex, NULL, NULL);
        yoke_exchange_report *link =
            (yoke_exchange_report *)yoke_trainer_get_report(session.trainer)->exchange;
        link->bytes_per_second = fast ? 1e30 : 1;
        for (int step = 0; step < 3; step++)
            step_on_first(&session, 9, 0.05);
        if (first)
            assert_memory_equal(parameters_of(&session), first, session.parameters * sizeof *first);
        else
            first = copy_of(parameters_of(&session), session.parameters);
        close_session(&session);
    }
    free(first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modes_follow_one_rank),
        cmocka_unit_test(ranks_may_outnumber_layers),
        cmocka_unit_test(modes_resume_each_other),
        cmocka_unit_test(shards_and_messages_are_reported),
        cmocka_unit_test(a_bad_sample_on_one_rank_stops_all),
        cmocka_unit_test(ranks_with_different_set_ups_fail),
        cmocka_unit_test(ranks_with_different_steps_fail_and_recover),
        cmocka_unit_test(bits_do_not_depend_on_plan_policy_or_cores),
        cmocka_unit_test(bits_do_not_depend_on_holding_pieces),
    };
    return run_on_ranks(tests, NULL, stop_runtime, 2, 3, 4);
}
