/* An allocation fails on one rank: every rank gets the error, or the right result, and the runtime lives on.
 */
#include "tests/faults/injector.h"

#include "tests/support/ranks.h"

#include <yoke/yoke.h>

#include <math.h>
#include <signal.h>
#include <unistd.h>

#define SCOPED(type) __attribute__((cleanup(destroy_##type))) yoke_##type *
#define DEFINE_SCOPED(type)                          \
    static void destroy_##type(yoke_##type **object) \
    {                                                \
        yoke_##type##_destroy(*object);              \
    }

DEFINE_SCOPED(solver)
DEFINE_SCOPED(network)
DEFINE_SCOPED(dataset)
DEFINE_SCOPED(trainer)
DEFINE_SCOPED(model)
DEFINE_SCOPED(coupler)

/* Gives a number that depends on all of its work. */
typedef yoke_status job(int variant, double *result);

static yoke_runtime *runtime;

/* A chain, long enough for multigrid to have levels. */
static yoke_status solve(int preconditioner, double *result)
{
    enum { ROWS = 600 };
    static int32_t starts[ROWS + 1], columns[3 * ROWS];
    static double values[3 * ROWS], b[ROWS], x[ROWS];
    for (int row = 0, k = 0, own = ROWS * test_rank(); row < ROWS; starts[++row] = k, own++) {
        for (int column = own ? own - 1 : 0; column <= own + 1 && column < ROWS * test_ranks(); column++) {
            columns[k] = column;
            values[k++] = column == own ? 2.5 : -1;
        }
        b[row] = 1 + row % 3;
    }
    const yoke_csr a = {ROWS, 0, starts, columns, .values = values};
    const yoke_solver_options options = {.method = preconditioner == YOKE_ILU      ? YOKE_GMRES
                                                   : preconditioner == YOKE_JACOBI ? YOKE_BICGSTAB
                                                                                   : YOKE_CG,
                                         .preconditioner = preconditioner};
    SCOPED(solver) solver = NULL;
    YOKE_TRY(yoke_solver_create(runtime, &a, &options, &solver));
    YOKE_TRY(yoke_solver_update(solver, &a, false));
    YOKE_TRY(yoke_solver_solve(solver, b, x));
    *result = x[ROWS - 1];
    return YOKE_OK;
}

static yoke_status train(int parallel, double *result)
{
    enum { SAMPLES = 4, SIDE = 6 };
    static const yoke_layer layers[] = {{.inputs = 1, .outputs = 2, .kernel = 3, .padding = 1},
                                        {.inputs = 2, .outputs = 1, .kernel = 3, .padding = 1}};
    static const float inputs[SAMPLES * SIDE * SIDE] = {1, 2, 3, 4}, targets[SAMPLES * SIDE * SIDE] = {4, 3};
    SCOPED(network) network = NULL;
    SCOPED(dataset) dataset = NULL;
    SCOPED(trainer) trainer = NULL;
    YOKE_TRY(yoke_runtime_agree(runtime, yoke_network_create(runtime, layers, 2, NULL, &network)));
    YOKE_TRY(yoke_dataset_create(network, inputs, targets, SAMPLES, SIDE, SIDE, &dataset));
    YOKE_TRY(yoke_trainer_create(network, &(yoke_trainer_options){.parallel = parallel}, &trainer));
    for (int step = 0; step < 3; step++)
        YOKE_TRY(yoke_trainer_step(trainer, dataset, (int64_t[]){0, 1, 2, 3}, SAMPLES, 0.1, NULL));
    YOKE_TRY(yoke_trainer_save(trainer, "checkpoint", NULL));
    YOKE_TRY(yoke_trainer_resume(trainer, "checkpoint"));
    return yoke_dataset_evaluate(dataset, result);
}

static yoke_status forecast(int samples_per_rank, double *result)
{
    enum { FRAMES = 3, FEATURES = 8, MOST_SAMPLES = 40 };
    static double frames[MOST_SAMPLES * FRAMES * FEATURES] = {1, 2, 3}, next[MOST_SAMPLES * 2 * FEATURES];
    const int samples = 1 + samples_per_rank * test_rank();
    SCOPED(model) model = NULL;
    YOKE_TRY(yoke_model_load(runtime, "transformer", NULL, &model));
    YOKE_TRY(yoke_model_run(model, &(yoke_array){{3, {samples, FRAMES, FEATURES}}, YOKE_FLOAT64, frames},
                            &(yoke_array){{3, {samples, 2, FEATURES}}, YOKE_FLOAT64, next}));
    *result = next[0] + next[samples * 2 * FEATURES - 1];
    return YOKE_OK;
}

static yoke_status couple(int frames, double *result)
{
    double field[3][2][4] = {{{1, 2, 3, 4}}};
    SCOPED(model) model = NULL;
    SCOPED(coupler) coupler = NULL;
    YOKE_TRY(yoke_model_load(runtime, "transformer", NULL, &model));
    YOKE_TRY(yoke_coupler_create(runtime, model, &(yoke_field_layout){{4, 2, 3}, .type = YOKE_FLOAT64},
                                 &(yoke_coupler_options){.frames = frames}, &coupler));
    for (int step = 0; step < frames; step++) {
        YOKE_TRY(yoke_coupler_save(coupler, "history"));
        YOKE_TRY(yoke_coupler_restore(coupler, "history"));
        YOKE_TRY(yoke_coupler_step(coupler, field, 0.5, &(yoke_advance){0}));
    }
    *result = field[2][1][3];
    return YOKE_OK;
}

static void report_hang(int number)
{
    injector_print_place(); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it only writes */
    sleep(1);               /* for the other ranks to do so too */
    _exit(number);
}

static void fail_each_allocation(job *run, int variant)
{
    double expected, result;
    int trials = 0, failures = 0;
    assert_ok(run(variant, &expected));
    signal(SIGALRM, report_hang);
    for (int culprit = 0; culprit < test_ranks(); culprit++) {
        injector_start_series(test_ranks() == 1 ? EACH_PATH : EACH_NEW_LINE);
        for (bool has_struck = true; has_struck; trials++) {
            alarm(30);
            injector_arm(test_rank() == culprit ? FAILED_ALLOCATION : NO_FAULT);
            const yoke_status status = run(variant, &result);
            has_struck = injector_disarm();
            if (status == YOKE_OK)
                assert_near(result, expected, 1e-5 * fabs(expected));
            else
                assert_fails(status, YOKE_ERROR_SYSTEM, "memory");
            double first = status;
            assert_ok(yoke_runtime_broadcast(runtime, &first, 1));
            assert_near(status, first, 0);
            has_struck = yoke_runtime_agree(runtime, has_struck ? YOKE_ERROR_INPUT : YOKE_OK) != YOKE_OK;
            assert_true(has_struck || status == YOKE_OK);
            failures += status != YOKE_OK;
        }
    }
    alarm(0);
    print_message("variant %d: %d trials, of which %d failed\n", variant, trials, failures);
    assert_true(failures > 0);
}

static void solvers(void **state)
{
    (void)state;
    for (int preconditioner = YOKE_JACOBI; preconditioner <= YOKE_AMG; preconditioner++)
        fail_each_allocation(solve, preconditioner);
}

static void a_failed_update_leaves_the_matrix_on_every_rank(void **state)
{
    (void)state;
    const int32_t columns[] = {test_rank(), test_ranks()};
    const double values[] = {1, 2};
    const yoke_csr narrow = {1, test_ranks() + 1, (int32_t[]){0, 1}, columns, .values = values},
                   wide = {1, test_ranks() + 1, (int32_t[]){0, 2}, columns, .values = values};
    yoke_matrix *matrix;
    assert_ok(yoke_matrix_create(runtime, &narrow, NULL, &matrix));
    injector_start_series(EACH_PATH);
    for (yoke_status status = YOKE_ERROR_SYSTEM; status != YOKE_OK;) {
        injector_arm(test_rank() == 0 ? FAILED_ALLOCATION : NO_FAULT);
        status = yoke_matrix_update(matrix, &wide);
        injector_disarm();
        assert_int_equal(yoke_matrix_get_info(matrix).nonzeros, (status == YOKE_OK ? 2 : 1) * test_ranks());
    }
    yoke_matrix_destroy(matrix);
}

static void trainers(void **state)
{
    (void)state;
    fail_each_allocation(train, YOKE_PARALLEL_GRADREDUCE);
    fail_each_allocation(train, YOKE_PARALLEL_MODEL);
}

static void models(void **state)
{
    (void)state;
    fail_each_allocation(forecast, 30);
    fail_each_allocation(couple, 2);
}

static int start(void **state)
{
    (void)state;
    if (test_rank() == 0)
        assert_int_equal(
            run_command("yoke model -o transformer --features 8 --width 8 --heads 2 --layers 1 --positions 9")
                .status,
            0);
    return yoke_runtime_create(&(yoke_runtime_options){"cpu", .cores = 1, .join_launcher = true}, &runtime);
}

static int stop(void **state)
{
    (void)state;
    return yoke_runtime_destroy(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(solvers), cmocka_unit_test(trainers),
                                       cmocka_unit_test(models),
                                       cmocka_unit_test(a_failed_update_leaves_the_matrix_on_every_rank)};
    return run_on_ranks(tests, start, stop, 1, 2);
}
