/* Every method and preconditioner finds a known solution, on 1 to 4 ranks, or names why it cannot. */
#include "problems.h"

struct system {
    struct problem problem;
    double *solution, *b, *x;
    int64_t first, count;
    yoke_solver *solver;
};

static struct system set_up(struct problem problem, yoke_solver_options options)
{
    const struct share share = own_rows(runtime, &problem);
    struct system system = {problem, random_values(problem.rows, 8), .first = share.first,
                            .count = share.csr.rows};
    double mean = 0;
    for (int64_t i = 0; i < problem.rows; i++)
        mean += system.solution[i] / problem.rows;
    for (int64_t i = 0; problem.rows > 1 && i < problem.rows; i++)
        system.solution[i] -= mean;
    system.b = plain_product(&problem, system.solution);
    system.x = random_values(problem.rows, 9);
    assert_ok(yoke_solver_create(runtime, &share.csr, &options, &system.solver));
    return system;
}

static yoke_status solve(struct system *system)
{
    return yoke_solver_solve(system->solver, system->b + system->first, system->x + system->first);
}

static yoke_solve_report check_solution(struct system *system, double tolerance)
{
    assert_ok(solve(system));
    for (int64_t i = system->first; i < system->first + system->count; i++)
        assert_near(system->x[i], system->solution[i], tolerance);
    return *yoke_solver_get_report(system->solver);
}

static void tear_down(struct system *system)
{
    yoke_solver_destroy(system->solver);
    problem_free(&system->problem);
    free(system->solution), free(system->b), free(system->x);
}

static yoke_solve_report check_solve(struct problem problem, yoke_solver_options options)
{
    options.rtol = 1e-11;
    struct system system = set_up(problem, options);
    const yoke_solve_report report = check_solution(&system, 1e-6);
    assert_true(report.reason == YOKE_CONVERGED && report.relative_residual <= 1e-11);
    tear_down(&system);
    return report;
}

static void each_method_converges_with_each_preconditioner(void **state)
{
    yoke_solver_options options = {.matrix = start_setting(state)};
    for (options.method = YOKE_CG; yoke_method_name(options.method); options.method++) {
        int64_t iterations[YOKE_AMG + 1] = {0};
        for (options.preconditioner = YOKE_NO_PRECONDITIONER; options.preconditioner <= YOKE_AMG;
             options.preconditioner++) {
            const bool symmetric = options.method == YOKE_CG || options.preconditioner == YOKE_FSAI;
            const struct grid grid = {.edge = 12, .convection = symmetric ? 0 : 0.5};
            iterations[options.preconditioner] = check_solve(grid_problem(grid), options).iterations;
        }
        /* ILU's blocks shrink with the ranks, but it still beats the diagonal. */
        assert_true(iterations[YOKE_ILU] < iterations[YOKE_JACOBI]);
        assert_true(iterations[YOKE_AMG] < iterations[YOKE_JACOBI] / 2);
        assert_true(options.method != YOKE_CG || iterations[YOKE_FSAI] < iterations[YOKE_JACOBI]);
    }
}

static void the_preconditioner_can_be_borrowed(void **state)
{
    const yoke_solver_options options = {.preconditioner = YOKE_JACOBI, .matrix = start_setting(state)};
    struct problem problem = dense_problem(2, (double[]){4, 1, 1, 2});
    const struct share share = own_rows(runtime, &problem);
    yoke_solver *solver;
    yoke_vector *r, *z;
    yoke_scalar *rz;
    assert_ok(yoke_solver_create(runtime, &share.csr, &options, &solver));
    assert_ok(yoke_vector_create(yoke_matrix_row_space(yoke_solver_matrix(solver)), &r));
    assert_ok(yoke_vector_create(yoke_vector_space(r), &z));
    assert_ok(yoke_scalar_create(runtime, &rz));
    assert_ok(yoke_vector_fill(r, 2));
    assert_ok(yoke_solver_precondition(solver, r, z, rz));
    double value;
    assert_ok(yoke_scalar_get(rz, &value, 1));
    assert_near(value, 4.0 / 4 + 4.0 / 2, 1e-15);
    assert_fails(yoke_solver_precondition(solver, r, r, rz), YOKE_ERROR_INPUT, "two vectors");
    yoke_scalar_destroy(rz), yoke_vector_destroy(r), yoke_vector_destroy(z);
    yoke_solver_destroy(solver), problem_free(&problem);
}

static void large_systems_converge_by_default(void **state)
{
    const yoke_solver_options options = {.matrix = {.partition = true}};
    start_setting(state);
    yoke_solve_report report =
        check_solve(grid_problem((struct grid){44, .shuffled = true, .contrast = 1e3}), options);
    assert_true(report.method == YOKE_CG && report.preconditioner == YOKE_AMG && report.iterations < 60);
    report = check_solve(grid_problem((struct grid){32, .convection = 3}), options);
    assert_true(report.method == YOKE_BICGSTAB && report.iterations < 60);
    check_solve(grid_problem((struct grid){44, .shift = 0.1}),
                (yoke_solver_options){.preconditioner = YOKE_ILU});
}

static void multigrid_stays_sparse_on_a_graph_with_hubs(void **state)
{
    start_setting(state);
    const yoke_solve_report report =
        check_solve(hub_problem(3000), (yoke_solver_options){.preconditioner = YOKE_AMG});
    assert_true(report.levels > 1 && report.operator_complexity < 2 && report.iterations < 40);
}

/* With no entry to leave out, ILU is the whole factorisation, and FSAI the inverse rounded to floats. */
static void full_patterns_make_exact_preconditioners(void **state)
{
    enum { ROWS = 45 };
    start_setting(state);
    double values[ROWS][ROWS];
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < ROWS; j++)
            values[i][j] = (i < j ? i : j) + 1;
    const yoke_solve_report ilu =
        check_solve(dense_problem(ROWS, *values), (yoke_solver_options){YOKE_CG, .preconditioner = YOKE_ILU});
    const yoke_solve_report fsai = check_solve(dense_problem(ROWS, *values),
                                               (yoke_solver_options){YOKE_CG, .preconditioner = YOKE_FSAI});
    assert_true(test_ranks() > 1 || (ilu.iterations == 1 && fsai.iterations <= 3));
}

static void multigrids_iterations_hardly_grow_with_the_size(void **state)
{
    start_setting(state);
    const yoke_solver_options options = {.preconditioner = YOKE_AMG};
    const int64_t small = check_solve(grid_problem((struct grid){.edge = 20}), options).iterations;
    const int64_t large = check_solve(grid_problem((struct grid){.edge = 70}), options).iterations;
    assert_in_range(large, 1, 3 * small / 2);
    assert_in_range(large, 1, 30);
}

static void multigrid_finds_the_unknowns_of_a_node(void **state)
{
    start_setting(state);
    const struct grid grid = {20, .shuffled = true};
    yoke_solver_options options = {.matrix.partition = true};
    const yoke_solve_report found = check_solve(coupled_problem(grid_problem(grid)), options);
    assert_int_equal(found.preconditioner, YOKE_AMG);
    options.preconditioner = YOKE_AMG;
    options.unknowns_per_node = 1;
    assert_true(found.iterations < check_solve(coupled_problem(grid_problem(grid)), options).iterations / 2);
}

static void a_neumann_problem_gets_the_solution_of_zero_mean(void **state)
{
    yoke_solver_options options = {.matrix = start_setting(state)};
    for (options.preconditioner = YOKE_JACOBI; options.preconditioner <= YOKE_AMG; options.preconditioner++)
        for (int edge = 2; edge <= 20; edge += 9)
            assert_true(
                check_solve(grid_problem((struct grid){edge, .neumann = true}), options).constant_null_space);

    for (int removes = 0; removes < 2; removes++) {
        struct system system = set_up(grid_problem((struct grid){10, .neumann = true}),
                                      (yoke_solver_options){.remove_rhs_mean = removes});
        for (int64_t i = 0; i < system.problem.rows; i++)
            system.b[i] += 0.01;
        if (removes)
            check_solution(&system, 1e-5);
        else
            assert_fails(solve(&system), YOKE_ERROR_NUMERICAL, "incompatible_rhs");
        tear_down(&system);
    }
}

static void a_large_mean_in_b_or_in_the_guess_is_removed(void **state)
{
    start_setting(state);
    const yoke_solver_options options = {.remove_rhs_mean = true, .warm_start = true, .rtol = 1e-10};
    struct system system = set_up(grid_problem((struct grid){10, .neumann = true}), options);
    for (int64_t i = 0; i < system.problem.rows; i++)
        system.x[i] = system.solution[i] + 7;
    assert_int_equal(check_solution(&system, 1e-12).iterations, 0);
    for (int64_t i = 0; i < system.problem.rows; i++) {
        system.b[i] = 101325.1 + 1e-4 * system.b[i];
        system.solution[i] *= 1e-4;
    }
    check_solution(&system, 1e-9);
    for (int64_t i = 0; i < system.problem.rows; i++) {
        system.b[i] = 0.1;
        system.solution[i] = 0;
    }
    check_solution(&system, 0);
    tear_down(&system);
}

static void scale_problem(struct problem *problem, double factor)
{
    for (int64_t k = 0; k < problem->starts[problem->rows]; k++)
        problem->values[k] *= factor;
}

static void negative_huge_and_tiny_matrices_are_solved_alike(void **state)
{
    start_setting(state);
    static const double factors[] = {-1, 1e60, -1e-60};
    for (yoke_preconditioner kind = YOKE_NO_PRECONDITIONER; kind <= YOKE_AMG; kind++)
        for (size_t i = 0; i < sizeof factors / sizeof *factors; i++) {
            struct problem problem = grid_problem((struct grid){.edge = 9});
            scale_problem(&problem, factors[i]);
            check_solve(problem, (yoke_solver_options){.method = YOKE_CG, .preconditioner = kind});
        }
    for (yoke_preconditioner kind = YOKE_PRECONDITIONER_DEFAULT; kind <= YOKE_AMG; kind++) {
        check_solve(dense_problem(1, (double[]){3}), (yoke_solver_options){.preconditioner = kind});
        check_solve(dense_problem(2, (double[]){4, 1, 1, 3}),
                    (yoke_solver_options){.preconditioner = kind, .matrix.partition = true});
    }
}

static void new_values_and_a_warm_start_are_used(void **state)
{
    const yoke_solver_options options = {
        .preconditioner = YOKE_AMG, .rtol = 1e-10, .warm_start = true, .matrix = start_setting(state)};
    struct system system = set_up(grid_problem((struct grid){.edge = 16}), options);
    assert_true(check_solution(&system, 1e-6).iterations > 5);
    assert_int_equal(check_solution(&system, 1e-6).iterations, 0);
    for (int keep = 0; keep < 2; keep++) {
        scale_problem(&system.problem, 2);
        for (int64_t i = 0; i < system.problem.rows; i++)
            system.solution[i] /= 2;
        const struct share share = own_rows(runtime, &system.problem);
        assert_ok(yoke_solver_update(system.solver, &share.csr, keep));
        assert_true(check_solution(&system, 1e-6).iterations > 5);
    }
    tear_down(&system);
}

/* A failed solve leaves another preconditioner, so the next one builds multigrid again: for the matrix that
 * the solver was given, which has the same iterations as any multiple of it. */
static void multigrid_is_rebuilt_after_the_matrix_was_changed(void **state)
{
    start_setting(state);
    struct system system = set_up(grid_problem((struct grid){.edge = 18}), (yoke_solver_options){0});
    const yoke_solve_report before = check_solution(&system, 1e-5);
    yoke_matrix *matrix = yoke_solver_matrix(system.solver);
    const struct share share = own_rows(runtime, &system.problem);
    yoke_csr zeros = share.csr;
    double *nothing = calloc(system.problem.starts[system.problem.rows], sizeof *nothing);
    zeros.values = nothing;
    assert_ok(yoke_matrix_update(matrix, &zeros));
    free(nothing);
    assert_int_equal(solve(&system), YOKE_ERROR_NUMERICAL);

    scale_problem(&system.problem, 64);
    for (int64_t i = 0; i < system.problem.rows; i++)
        system.solution[i] /= 64;
    assert_ok(yoke_matrix_update(matrix, &share.csr));
    const yoke_solve_report after = check_solution(&system, 1e-6);
    assert_int_equal(after.preconditioner, YOKE_AMG);
    assert_in_range(after.iterations, before.iterations - 1, before.iterations + 1);
    tear_down(&system);
}

static void check_failure(struct problem problem, yoke_solver_options options, double first_b,
                          yoke_reason reason)
{
    struct system system = set_up(problem, options);
    system.b[0] += first_b;
    assert_fails(solve(&system), YOKE_ERROR_NUMERICAL, yoke_reason_name(reason));
    assert_int_equal(yoke_solver_get_report(system.solver)->reason, reason);
    assert_in_range(yoke_solver_get_report(system.solver)->iterations, 0, 1000);
    assert_false(yoke_solver_get_report(system.solver)->relative_residual > 1);
    tear_down(&system);
}

static void each_failure_has_its_own_reason(void **state)
{
    start_setting(state);
    const struct grid grid = {.edge = 8};
    const yoke_solver_options cg = {.method = YOKE_CG, .preconditioner = YOKE_JACOBI};
    check_failure(dense_problem(2, (double[]){0, 1, 1, 2}), cg, 0, YOKE_ZERO_DIAGONAL);
    check_failure(grid_problem((struct grid){8, .shift = -3}), cg, 0, YOKE_INDEFINITE_MATRIX);
    check_failure(grid_problem((struct grid){8, .convection = 1e-6}), cg, 0, YOKE_NONSYMMETRIC_MATRIX);
    check_failure(grid_problem(grid), cg, NAN, YOKE_NOT_FINITE);
    check_failure(dense_problem(1, (double[]){1e-20}), cg, 1e300, YOKE_NOT_FINITE);
    check_failure(grid_problem(grid), (yoke_solver_options){.max_iterations = 2}, 0, YOKE_MAX_ITERATIONS);
    check_failure(grid_problem(grid), (yoke_solver_options){.rtol = 1e-18}, 1, YOKE_ROUNDING_FLOOR);
    /* A quarter turn maps each vector to one at right angles, so one step of GMRES never gains anything. */
    check_failure(dense_problem(2, (double[]){0, 1, -1, 0}),
                  (yoke_solver_options){.method = YOKE_GMRES, .restart = 1}, 0, YOKE_STAGNATION);
    check_failure(dense_problem(2, (double[]){1, 1, 2, 2}),
                  (yoke_solver_options){YOKE_GMRES, YOKE_JACOBI, .restart = 2}, 1, YOKE_BREAKDOWN);
}

static void the_default_falls_back_on_an_indefinite_matrix(void **state)
{
    start_setting(state);
    assert_int_not_equal(
        check_solve(grid_problem((struct grid){4, .shift = -3}), (yoke_solver_options){0}).method, YOKE_CG);
    check_solve(dense_problem(2, (double[]){0, 1, -1, 0}), (yoke_solver_options){0});
}

/* Compares x with the last run's, if there was one, and keeps it for the next. */
static void check_same_bits(struct system *system, double **last)
{
    if (*last)
        assert_memory_equal(system->x, *last, system->problem.rows * sizeof **last);
    free(*last);
    *last = system->x;
    system->x = NULL;
}

static void the_bits_do_not_depend_on_the_policy_or_the_cores(void **state)
{
    static const char *const policies[] = {"hybrid-tabu", "lws", "dmda"};
    for (yoke_preconditioner kind = YOKE_FSAI; kind <= YOKE_AMG; kind++) {
        double *first = NULL;
        for (int i = 0; i < 3; i++) {
            start_runtime("cpu", policies[i], test_ranks() == 1 ? 1 + 2 * i : 1);
            struct system system = set_up(grid_problem((struct grid){42, .shift = 1}),
                                          (yoke_solver_options){.preconditioner = kind});
            check_solution(&system, 1e-5);
            check_same_bits(&system, &first);
            tear_down(&system);
            stop_runtime(state);
        }
        free(first);
    }
}

/* A row costs as much as four entries. */
static void check_like_work(const struct system *system)
{
    yoke_space *space = yoke_matrix_row_space(yoke_solver_matrix(system->solver));
    const int64_t *starts = system->problem.starts, rows = system->problem.rows;
    const int blocks = yoke_space_block_count(space);
    assert_true(blocks > 1);
    yoke_vector *vector;
    assert_ok(yoke_vector_create(space, &vector));
    for (int b = 0; b < blocks; b++) {
        const yoke_block block = yoke_vector_block(vector, b);
        int64_t work = 4 * block.count;
        for (const int64_t *row = block.indices; row < block.indices + block.count; row++)
            work += starts[*row + 1] - starts[*row];
        assert_near((double)(work * blocks) / (double)(starts[rows] + 4 * rows), 1, 0.2);
    }
    yoke_vector_destroy(vector);
}

/* A tenth of the rows have half of the work. */
static void uneven_rows_give_blocks_of_like_work_and_the_same_bits(void **state)
{
    for (yoke_preconditioner kind = YOKE_ILU; kind <= YOKE_AMG; kind++) {
        double *first = NULL;
        for (int cores = 1; cores <= (test_ranks() == 1 ? 2 : 1); cores++) {
            start_runtime("cpu", "hybrid-tabu", cores);
            struct system system =
                set_up(lopsided_problem(90000, 9000, 30), (yoke_solver_options){.preconditioner = kind});
            check_solution(&system, 1e-4);
            if (cores > 1)
                check_like_work(&system);
            check_same_bits(&system, &first);
            tear_down(&system);
            stop_runtime(state);
        }
        free(first);
    }
}

/* Whatever share the search tries, the answer stays right. */
static void blocks_move_between_devices_during_a_solve(void **state)
{
    (void)state;
    start_runtime("cpu,opencl", "hybrid-tabu", 0);
    int count;
    const yoke_worker *workers = yoke_runtime_workers(runtime, &count);
    if (!workers[count - 1].emulated)
        skip_because("a real accelerator would not share so small a matrix");
    struct system system =
        set_up(grid_problem((struct grid){.edge = 50}),
               (yoke_solver_options){.preconditioner = YOKE_JACOBI, .matrix.partition = true});
    check_solution(&system, 1e-4);
    const yoke_matrix_info info = yoke_matrix_get_info(yoke_solver_matrix(system.solver));
    assert_true(info.block_runs[YOKE_CPU] > 0 && info.block_runs[YOKE_OPENCL] > 0);
    tear_down(&system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(each_method_converges_with_each_preconditioner),
        ON(the_preconditioner_can_be_borrowed, "cpu", 1),
        ON(large_systems_converge_by_default, "cpu", 1),
        ON(large_systems_converge_by_default, "cuda", 0),
        ON(multigrids_iterations_hardly_grow_with_the_size, "cpu", 1),
        ON(multigrid_stays_sparse_on_a_graph_with_hubs, "cpu", 1),
        ON(full_patterns_make_exact_preconditioners, "cpu", 1),
        ON(multigrid_finds_the_unknowns_of_a_node, "cpu", 1),
        ON(a_neumann_problem_gets_the_solution_of_zero_mean, "cpu", 1),
        ON(a_large_mean_in_b_or_in_the_guess_is_removed, "cpu", 1),
        ON(negative_huge_and_tiny_matrices_are_solved_alike, "cpu", 1),
        ON(new_values_and_a_warm_start_are_used, "cpu", 1),
        ON(new_values_and_a_warm_start_are_used, "cpu,opencl", 0.5),
        ON(multigrid_is_rebuilt_after_the_matrix_was_changed, "cpu", 1),
        ON(each_failure_has_its_own_reason, "cpu", 1),
        ON(each_failure_has_its_own_reason, "opencl", 0),
        ON(each_failure_has_its_own_reason, "cuda", 0),
        ON(the_default_falls_back_on_an_indefinite_matrix, "cpu", 1),
        ON(the_bits_do_not_depend_on_the_policy_or_the_cores, "cpu", 1),
        ON(uneven_rows_give_blocks_of_like_work_and_the_same_bits, "cpu", 1),
        ON(blocks_move_between_devices_during_a_solve, "cpu,opencl", 0),
    };
    setenv("YOKE_SCHED_STATE", "off", 1);
    return run_on_ranks(tests, NULL, NULL, 1, 4);
}
