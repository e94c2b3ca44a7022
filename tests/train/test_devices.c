/* Prediction and training on each kind of device, against PyTorch and finite differences. */
#include "cases.h"

#include <math.h>
#include <string.h>

static bool is_hybrid(const char *devices)
{
    return strchr(devices, '+');
}

/* Two kinds of device get fixed shares, so that both surely take part. */
static struct session open_on(const char *devices, const struct problem *problem,
                              const yoke_trainer_options *options)
{
    const yoke_network_options shares = {.fix_alpha = is_hybrid(devices), .alpha = 0.4};
    return open_session(runtime_with(devices, NULL, 1), problem, &shares, options);
}

static void assert_shares(const char *devices, const yoke_network_report *report, int64_t samples)
{
    const int64_t on_cpu = is_hybrid(devices) ? llround(0.4 * samples) : strcmp(devices, "cpu") ? 0 : samples;
    assert_int_equal(report->samples[YOKE_CPU], on_cpu);
    assert_int_equal(report->samples[strstr(devices, "cuda") ? YOKE_CUDA : YOKE_OPENCL], samples - on_cpu);
    assert_near(report->alpha, (double)on_cpu / samples, 1e-12);
}

static void assert_loss(const struct problem *problem, double loss)
{
    assert_as_pytorch(problem, "loss", &(float){(float)loss}, 0, 1);
}

static void check_one_pass(const struct session *session)
{
    const struct problem *problem = session->problem;
    const int64_t floats = problem->samples * session->output_floats;
    float *outputs = copy_of(session->targets, floats);
    assert_ok(yoke_network_predict(session->network, session->inputs, problem->samples, problem->height,
                                   problem->width, outputs));
    assert_as_pytorch(problem, "outputs", outputs, 0, floats);
    free(outputs);

    double loss;
    assert_ok(yoke_dataset_evaluate(session->dataset, &loss));
    assert_loss(problem, loss);
    assert_loss(problem, step_on_first(session, problem->samples, 0));
    assert_gradients_as_pytorch(session);
}

static void check_problem(const char *devices, const struct problem *problem)
{
    struct session session = open_on(devices, problem, NULL);
    check_one_pass(&session);
    assert_shares(devices, &yoke_trainer_get_report(session.trainer)->devices, problem->samples);
    close_session(&session);
}

static void heinex_matches_pytorch(void **devices)
{
    check_problem(*devices, &heinex);
}

static void odd_sizes_match_pytorch(void **devices)
{
    check_problem(*devices, &odd);
}

static double loss_with(const struct session *session, float *parameters, int64_t index, float change)
{
    const float kept = parameters[index];
    double loss;
    parameters[index] += change;
    assert_ok(yoke_network_set_parameters(session->network, parameters));
    assert_ok(yoke_dataset_evaluate(session->dataset, &loss));
    parameters[index] = kept;
    return loss;
}

static void gradients_match_finite_differences(void **devices)
{
    enum { PROBES = 50 };
    const float h = 1.0F / 128;
    struct session session = open_on(*devices, &odd, NULL);
    step_on_first(&session, odd.samples, 0);
    float probed[PROBES], differences[PROBES];
    for (int i = 0; i < PROBES; i++) {
        const int64_t index = i * (session.parameters - 1) / (PROBES - 1);
        probed[i] = gradients_of(&session)[index];
        differences[i] = (float)((loss_with(&session, session.first_parameters, index, h) -
                                  loss_with(&session, session.first_parameters, index, -h)) /
                                 (2 * h));
    }
    assert_close("gradients", probed, differences, PROBES, 2e-3);
    close_session(&session);
}

static void optimisers_follow_pytorch(void **devices)
{
    static const struct {
        const char *name;
        yoke_trainer_options options;
    } optimisers[] = {
        {"adam", {.optimiser = YOKE_ADAM}},
        {"tuned_adam", {.optimiser = YOKE_ADAM, .first_decay = 0.5, .second_decay = 0.9, .epsilon = 1e-3}},
        {"sgd", {.optimiser = YOKE_SGD}},
        {"momentum", {.optimiser = YOKE_SGD, .momentum = 0.9}},
        {"adagrad", {.optimiser = YOKE_ADAGRAD}},
        {"rmsprop", {.optimiser = YOKE_RMSPROP}},
    };
    struct session session = open_on(*devices, &odd, NULL);
    for (size_t i = 0; i < sizeof optimisers / sizeof *optimisers; i++) {
        yoke_trainer_destroy(session.trainer);
        assert_ok(yoke_network_set_parameters(session.network, session.first_parameters));
        assert_ok(yoke_trainer_create(session.network, &optimisers[i].options, &session.trainer));
        float losses[TRAJECTORY_STEPS];
        follow_schedule(&session, 0, TRAJECTORY_STEPS, optimisers[i].options.optimiser == YOKE_SGD ? 1 : 0.02,
                        losses);
        char tensor[64];
        snprintf(tensor, sizeof tensor, "%s.losses", optimisers[i].name);
        assert_as_pytorch(&odd, tensor, losses, 0, TRAJECTORY_STEPS);
        assert_trajectory_end(&session, optimisers[i].name);
    }
    close_session(&session);
}

static void fail_step(const struct session *session, double rate)
{
    double loss = 0;
    assert_fails(
        yoke_trainer_step(session->trainer, session->dataset, (int64_t[]){0, 1, 2, 3}, 4, rate, &loss),
        YOKE_ERROR_NUMERICAL, "step 3", "not finite");
    assert_true(isnan(loss));
}

static void spoil_and_fail(const struct session *session, float *value, float bad)
{
    const float kept = *value;
    *value = bad;
    assert_ok(yoke_dataset_changed(session->dataset));
    fail_step(session, 0.01);
    *value = kept;
    assert_ok(yoke_dataset_changed(session->dataset));
}

/* If a bad step left any trace in the weights, the moments or the count, the end would not be PyTorch's. */
static void bad_steps_change_nothing(void **devices)
{
    struct session session = open_on(*devices, &odd, NULL);
    float losses[TRAJECTORY_STEPS];
    follow_schedule(&session, 0, 2, 0.02, losses);
    spoil_and_fail(&session, &session.targets[5], NAN);
    spoil_and_fail(&session, &session.targets[3 * session.output_floats],
                   1e21F); /* only the loss overflows */
    spoil_and_fail(&session, &session.inputs[3 * session.input_floats],
                   INFINITY); /* tanh hides it from the loss */
    fail_step(&session, 1e39);
    follow_schedule(&session, 2, TRAJECTORY_STEPS, 0.02, losses);
    assert_trajectory_end(&session, "adam");
    assert_int_equal(yoke_trainer_get_report(session.trainer)->steps, TRAJECTORY_STEPS);
    close_session(&session);
}

static void resuming_gives_the_same_bits(void **devices)
{
    struct session session = open_on(*devices, &odd, NULL);
    float losses[TRAJECTORY_STEPS];
    follow_schedule(&session, 0, 3, 0.02, losses);
    assert_ok(yoke_trainer_save(session.trainer, "checkpoint.safetensors", NULL));
    follow_schedule(&session, 3, TRAJECTORY_STEPS, 0.02, losses);
    float *expected = copy_of(parameters_of(&session), session.parameters);

    assert_ok(yoke_trainer_resume(session.trainer, "checkpoint.safetensors"));
    assert_int_equal(yoke_trainer_get_report(session.trainer)->steps, 3);
    follow_schedule(&session, 3, TRAJECTORY_STEPS, 0.02, losses);
    assert_memory_equal(parameters_of(&session), expected, session.parameters * sizeof(float));
    free(expected);
    close_session(&session);
}

/* The devices take turns as the policy tries them, so the optimiser's state moves back and forth. */
static void any_policy_may_share_the_batch(void **devices)
{
    const char *const policies[] = {"hybrid-alpha", "hybrid-tabu", "lws", "dmda"};
    for (size_t i = 0; i < sizeof policies / sizeof *policies; i++) {
        struct session session = open_session(runtime_with(*devices, policies[i], 1), &odd, NULL, NULL);
        float losses[TRAJECTORY_STEPS];
        follow_schedule(&session, 0, TRAJECTORY_STEPS, 0.02, losses);
        assert_trajectory_end(&session, "adam");
        assert_ok(yoke_network_set_parameters(session.network, session.first_parameters));
        check_one_pass(&session);
        close_session(&session);
    }
}

static void limit_memory(const char *megabytes)
{
    const char *const names[] = {"STARPU_LIMIT_OPENCL_MEM", "STARPU_LIMIT_CUDA_MEM"};
    for (int i = 0; i < 2; i++)
        assert_int_equal(megabytes ? setenv(names[i], megabytes, 1) : unsetenv(names[i]), 0);
}

static int lift_limit(void **state)
{
    limit_memory(NULL);
    return stop_runtime(state);
}

/* The data set is 3 MB and the device has 1, so each of a step's many passes brings its own samples. */
static void data_need_not_fit_the_device(void **devices)
{
    enum { COPIES = 111 };
    limit_memory("1");
    struct session session = open_session(runtime_with(*devices, "hybrid-alpha", 1), &odd, NULL, NULL);
    const int64_t inputs = odd.samples * session.input_floats, targets = odd.samples * session.output_floats;
    float *room = malloc(COPIES * (inputs + targets) * sizeof *room), *target_room = room + COPIES * inputs;
    require(room, "no memory");
    for (int64_t i = 0; i < COPIES; i++) {
        memcpy(room + i * inputs, session.inputs, inputs * sizeof *room);
        memcpy(target_room + i * targets, session.targets, targets * sizeof *room);
    }
    yoke_dataset *large;
    assert_ok(yoke_dataset_create(session.network, room, target_room, COPIES * odd.samples, odd.height,
                                  odd.width, &large));
    int64_t batch[8 * 11];
    for (int64_t i = 0; i < 8 * odd.samples; i++)
        batch[i] = 13 * i;
    double loss;
    assert_ok(yoke_trainer_step(session.trainer, large, batch, 8 * odd.samples, 0, &loss));
    assert_loss(&odd, loss);
    assert_gradients_as_pytorch(&session);
    assert_ok(yoke_dataset_evaluate(large, &loss));
    assert_loss(&odd, loss);
    yoke_dataset_destroy(large);
    free(room);

    /* Steps that fit are taken on the device and the others on the host, so the moments go back and forth. */
    yoke_trainer_destroy(session.trainer);
    assert_ok(yoke_trainer_create(session.network, NULL, &session.trainer));
    float losses[TRAJECTORY_STEPS];
    for (int step = 0; step < TRAJECTORY_STEPS; step++) {
        session.batch_copies = step % 2 ? 1 : 16;
        follow_schedule(&session, step, step + 1, 0.02, losses);
    }
    assert_trajectory_end(&session, "adam");
    close_session(&session);
}

#define ON(devices, test)                               \
    {                                                   \
#test " on " devices, test, NULL, NULL, devices \
    }
#define ALL_ON(devices)                                                                          \
    ON(devices, heinex_matches_pytorch), ON(devices, odd_sizes_match_pytorch),                   \
        ON(devices, gradients_match_finite_differences), ON(devices, optimisers_follow_pytorch), \
        ON(devices, bad_steps_change_nothing), ON(devices, resuming_gives_the_same_bits)
#define ALL_WITH(device)                                                                                  \
    ALL_ON(device), ALL_ON("cpu+" device), ON("cpu+" device, any_policy_may_share_the_batch),             \
    {                                                                                                     \
        "data_need_not_fit_the_device on " device, data_need_not_fit_the_device, NULL, lift_limit, device \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {ALL_ON("cpu"), ALL_WITH("opencl"), ALL_WITH("cuda")};
    return cmocka_run_group_tests(tests, NULL, stop_runtime);
}
