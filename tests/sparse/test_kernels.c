/* Products and vector operations agree with plain loops, on every device and on 1 and 3 ranks. */
#include "problems.h"

#include <starpu.h>

static yoke_vector *vector_of(yoke_space *space, const double *values)
{
    yoke_vector *vector;
    assert_ok(yoke_vector_create(space, &vector));
    if (values)
        assert_ok(yoke_vector_set(vector, values));
    return vector;
}

static void check_vector(yoke_vector *vector, const double *expected)
{
    const int64_t count = yoke_space_count(yoke_vector_space(vector));
    double *values = random_values(count, 0);
    assert_ok(yoke_vector_get(vector, values));
    for (int64_t i = 0; i < count; i++)
        assert_near(values[i], expected[i], 1e-12);
    free(values);
}

static double value_of(yoke_scalar *scalar)
{
    double value;
    assert_ok(yoke_scalar_get(scalar, &value, 1));
    return value;
}

static int64_t first_column(const struct problem *problem, struct share share)
{
    return problem->rows == problem->columns ? share.first : problem->columns * test_rank() / test_ranks();
}

static yoke_matrix_info check_product(struct problem problem, yoke_matrix_options options)
{
    const struct share share = own_rows(runtime, &problem);
    yoke_matrix *a;
    assert_ok(yoke_matrix_create(runtime, &share.csr, &options, &a));
    double *values = random_values(problem.columns, 3), *expected = plain_product(&problem, values);
    yoke_vector *x = vector_of(yoke_matrix_column_space(a), values + first_column(&problem, share));
    yoke_vector *y = vector_of(yoke_matrix_row_space(a), NULL);
    assert_ok(yoke_matrix_multiply(a, x, y));
    check_vector(y, expected + share.first);
    const yoke_matrix_info info = yoke_matrix_get_info(a);
    yoke_vector_destroy(x);
    yoke_matrix_destroy(a);
    yoke_vector_destroy(y);
    problem_free(&problem);
    free(values);
    free(expected);
    return info;
}

static struct problem without_entries(struct problem problem)
{
    memset(problem.starts, 0, (problem.rows + 1) * sizeof *problem.starts);
    return problem;
}

static void products_of_any_shape_and_format_match_a_plain_loop(void **state)
{
    yoke_matrix_options options = start_setting(state);
    static const int64_t shapes[][3] = {{1, 1, 1},           {2, 2, 2},        {300, 7, 7},
                                        {5, 70000, 900},     {1000, 1000, 99}, {9000, 9000, 500},
                                        {70001, 150000, 300}};
    for (options.format = 0; options.format <= YOKE_FORMAT_SELL; options.format++) {
        options.partition = options.format == YOKE_FORMAT_SELL;
        check_product(without_entries(random_problem(600, 600, 1)), options);
        for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
            check_product(random_problem(shapes[i][0], shapes[i][1], shapes[i][2]), options);
    }
}

/* Rows of up to 8 entries, of up to 512 and of more are each sorted in another way. */
static void repeated_entries_add_up_in_rows_of_any_length(void **state)
{
    enum { ROWS = 600 };
    yoke_matrix_options options = start_setting(state);
    for (int partition = 0; partition < 2; partition++) {
        const struct problem problem = repeating_problem(ROWS);
        int64_t distinct = 0, last_rows[ROWS] = {0};
        for (int64_t row = 1; row < ROWS; row++)
            for (int64_t k = problem.starts[row]; k < problem.starts[row + 1]; k++) {
                distinct += last_rows[problem.indices[k]] != row;
                last_rows[problem.indices[k]] = row;
            }
        options.partition = partition;
        assert_int_equal(check_product(problem, options).nonzeros, distinct);
    }
}

static struct problem with_odd_values(struct problem problem, int64_t every)
{
    for (int64_t k = 0; k < problem.starts[problem.rows]; k += every)
        problem.values[k] *= 1 + 0.1 * sin((double)k);
    return problem;
}

static void a_grids_slices_share_what_is_the_same_and_no_more(void **state)
{
    const yoke_matrix_options options = start_setting(state);
    const struct grid grid = {.edge = 40, .contrast = 7, .convection = 0.5};
    const yoke_matrix_info even = check_product(grid_problem(grid), options);
    assert_true(test_ranks() > 1 || even.stored_bytes < 3 * even.nonzeros);
    check_product(with_odd_values(grid_problem(grid), 1009), options);
    const yoke_matrix_info rough = check_product(with_odd_values(grid_problem(grid), 1), options);
    assert_true(test_ranks() > 1 ||
                (rough.stored_bytes > 8 * rough.nonzeros && rough.stored_bytes < 9.5 * rough.nonzeros));
}

static void bands_may_lie_too_far_apart_for_16_bits(void **state)
{
    yoke_matrix_options options = start_setting(state);
    options.keep_order = true;
    const yoke_matrix_info info = check_product(banded_problem(100003, 33001), options);
    assert_true(test_ranks() > 1 || info.stored_bytes < 9.5 * info.nonzeros);
}

/* A set-up guesses its room from the first rows. */
static void rows_may_start_empty_and_end_full(void **state)
{
    const yoke_matrix_options options = start_setting(state);
    struct problem problem = random_problem(150000, 150000, 8);
    const int64_t dropped = problem.starts[40000];
    for (int64_t row = 0; row <= problem.rows; row++)
        problem.starts[row] = problem.starts[row] > dropped ? problem.starts[row] - dropped : 0;
    check_product(problem, options);
}

static void a_shuffled_mesh_is_reordered_and_runs_on_the_named_devices(void **state)
{
    yoke_matrix_options options = start_setting(state);
    const struct setting *setting = *state;
    const struct grid grid = {.edge = 50, .shuffled = true};
    options.partition = true;
    const yoke_matrix_info info = check_product(with_odd_values(grid_problem(grid), 1), options);
    assert_int_equal(info.nonzeros, 7 * 50 * 50 * 50 - 6 * 50 * 50);
    assert_int_equal(info.block_runs[YOKE_CPU] > 0, setting->alpha > 0);
    assert_int_equal(info.block_runs[YOKE_OPENCL] + info.block_runs[YOKE_CUDA] > 0, setting->alpha < 1);
    /* Only neighbours that are near in number get 16-bit columns, and so fewer than CSR's 12 bytes. */
    assert_true(test_ranks() > 1 || info.stored_bytes < 11 * info.nonzeros);
    options.partition = false;
    options.no_overlap = true;
    check_product(grid_problem(grid), options);
}

YOKE_KERNEL(heat_source, "urw", 2, YOKE_MAX, v[0] += c[1] * exp(v[1]) * s[1][2] + ax; v[2] = fmin(v[0], 0.25);
            out[0] = v[0]; out[1] = -v[0];);

static void vector_operations_and_a_users_kernel_match_plain_loops(void **state)
{
    const yoke_matrix_options options = start_setting(state);
    struct problem problem = grid_problem((struct grid){.edge = 33, .shuffled = true});
    const struct share share = own_rows(runtime, &problem);
    yoke_matrix *a;
    yoke_scalar *s[4];
    assert_ok(yoke_matrix_create(runtime, &share.csr, &options, &a));
    for (int i = 0; i < 4; i++)
        assert_ok(yoke_scalar_create(runtime, &s[i]));
    double *p = random_values(problem.rows, 4), *q = random_values(problem.rows, 5),
           *ap = plain_product(&problem, p);
    yoke_space *space = yoke_matrix_row_space(a);
    yoke_vector *x = vector_of(space, p + share.first), *y = vector_of(space, q + share.first),
                *z = vector_of(space, NULL);

    assert_ok(yoke_runtime_begin(runtime));
    assert_ok(yoke_scalar_set(s[3], (double[]){0, 0, 3}, 3));
    assert_ok(yoke_vector_axpby(2, x, -1, y));
    assert_ok(yoke_vector_multiply(x, y, y));
    assert_ok(yoke_vector_dot(x, y, s[0]));
    assert_ok(yoke_vector_min(y, s[1]));
    assert_ok(yoke_apply(&heat_source, &(yoke_operands){{y, x, z}, {NULL, s[3]}, {0, 0.5}, s[2], a, x}));
    assert_ok(yoke_vector_max(z, s[3]));
    yoke_runtime_end(runtime);

    double dot = 0, least = INFINITY, extremes[2], expected[2] = {-INFINITY, -INFINITY};
    for (int64_t i = 0; i < problem.rows; i++) {
        q[i] = p[i] * (2 * p[i] - q[i]);
        dot += p[i] * q[i];
        least = fmin(least, q[i]);
        q[i] += 1.5 * exp(p[i]) + ap[i];
        expected[0] = fmax(expected[0], q[i]);
        expected[1] = fmax(expected[1], -q[i]);
    }
    check_vector(y, q + share.first);
    assert_near(value_of(s[0]), dot, 1e-10);
    assert_near(value_of(s[1]), least, 1e-15);
    assert_ok(yoke_scalar_get(s[2], extremes, 2));
    assert_near(extremes[0], expected[0], 1e-12);
    assert_near(extremes[1], expected[1], 1e-12);
    assert_near(value_of(s[3]), 0.25, 0);

    for (int i = 0; i < 4; i++)
        yoke_scalar_destroy(s[i]);
    yoke_vector_destroy(x), yoke_vector_destroy(y), yoke_vector_destroy(z), yoke_matrix_destroy(a);
    free(p), free(q), free(ap), problem_free(&problem);
}

/* As in a convective operator: C's values are M u, and then y = C x. */
static void check_written_values(yoke_matrix_options options)
{
    options.partition = true;
    struct problem c = random_problem(40000, 40000, 20), m = random_problem(c.starts[c.rows], 900, 5);
    const struct share share = own_rows(runtime, &c);
    yoke_matrix *convection, *mapping;
    yoke_vector *values;
    assert_ok(yoke_matrix_create(runtime, &share.csr, &options, &convection));
    assert_ok(yoke_matrix_values(convection, &share.csr, &values));
    check_vector(values, share.csr.values);

    const int64_t first = c.starts[share.first], count = c.starts[share.first + share.csr.rows] - first;
    int32_t *starts = calloc(count + 1 + m.starts[m.rows], sizeof *starts), *columns = starts + count + 1;
    require(starts, "no memory");
    for (int64_t i = 0; i <= count; i++)
        starts[i] = m.starts[first + i] - m.starts[first] + 1;
    for (int64_t k = 0; k < starts[count] - 1; k++)
        columns[k] = m.indices[m.starts[first] + k] + 1;
    const yoke_csr fortran = {count, 900, starts, columns, m.values + m.starts[first], .one_based = true};
    assert_ok(yoke_matrix_create(runtime, &fortran,
                                 &(yoke_matrix_options){.row_space = yoke_vector_space(values)}, &mapping));

    double *speeds = random_values(900, 6), *field = random_values(c.rows, 7);
    yoke_vector *u = vector_of(yoke_matrix_column_space(mapping), speeds + first_column(&m, share));
    yoke_vector *x = vector_of(yoke_matrix_row_space(convection), field + share.first);
    yoke_vector *y = vector_of(yoke_matrix_row_space(convection), NULL);
    assert_ok(yoke_runtime_begin(runtime));
    assert_ok(yoke_matrix_multiply(mapping, u, values));
    assert_ok(yoke_matrix_multiply(convection, x, y));
    yoke_runtime_end(runtime);
    free(c.values);
    c.values = plain_product(&m, speeds);
    double *expected = plain_product(&c, field);
    check_vector(y, expected + share.first);

    /* Nothing but the entries is written: with ones for values and for x, y counts each row's. */
    for (int64_t k = 0; k < count; k++)
        c.values[k] = 1;
    assert_ok(options.format == YOKE_FORMAT_SELL ? yoke_vector_set(values, c.values)
                                                 : yoke_vector_fill(values, 1));
    assert_ok(yoke_vector_fill(x, 1));
    assert_ok(yoke_matrix_multiply(convection, x, y));
    for (int64_t row = 0; row < c.rows; row++)
        expected[row] = (double)(c.starts[row + 1] - c.starts[row]);
    check_vector(y, expected + share.first);

    yoke_vector_destroy(u), yoke_vector_destroy(x), yoke_vector_destroy(y);
    yoke_matrix_destroy(convection), yoke_matrix_destroy(mapping);
    free(starts), free(speeds), free(field), free(expected), problem_free(&c), problem_free(&m);
}

static void a_product_can_write_a_matrixs_values(void **state)
{
    yoke_matrix_options options = start_setting(state);
    check_written_values(options);
    options.format = YOKE_FORMAT_SELL;
    check_written_values(options);
}

static void rows_can_follow_their_columns(void **state)
{
    yoke_matrix_options options = start_setting(state);
    options.partition = true;
    enum { CELLS = 8000, FACES = 2 * CELLS };
    struct problem grid = grid_problem((struct grid){20, .shuffled = true});
    const struct share share = own_rows(runtime, &grid);
    yoke_matrix *laplacian, *owners;
    assert_ok(yoke_matrix_create(runtime, &share.csr, &options, &laplacian));
    yoke_space *space = yoke_matrix_row_space(laplacian);

    /* Rank 0 gives all the rows, two for each column. */
    static int32_t starts[FACES + 1], columns[FACES];
    static double ones[FACES], expected[FACES];
    double *values = random_values(CELLS, 5);
    for (int row = 0; row < FACES; row++) {
        starts[row + 1] = row + 1;
        columns[row] = row * 7 % CELLS;
        ones[row] = 1;
        expected[row] = values[columns[row]];
    }
    const yoke_csr csr = {test_rank() == 0 ? FACES : 0, CELLS, starts, columns, .values = ones};
    assert_ok(yoke_matrix_create(
        runtime, &csr, &(yoke_matrix_options){.column_space = space, .follow_columns = true}, &owners));
    yoke_vector *x = vector_of(space, values + share.first),
                *y = vector_of(yoke_matrix_row_space(owners), NULL);
    assert_ok(yoke_matrix_multiply(owners, x, y));
    check_vector(y, expected);
    /* A rank's blocks follow one another, and so do their indices. */
    int64_t count = 0;
    for (int block = 0; block < yoke_space_block_count(space); block++)
        count += yoke_vector_block(x, block).count;
    /* For 2048 columns at a time come all the first rows, and then all the second ones. */
    const int64_t *rows = yoke_vector_block(y, 0).indices, *cells = yoke_vector_block(x, 0).indices;
    for (int64_t first = 0; first < count; first += 2048)
        for (int turn = 0; turn < 2; turn++)
            for (int64_t i = first; i < first + 2048 && i < count; i++, rows++) {
                assert_int_equal(columns[*rows], cells[i]);
                assert_int_equal(*rows / CELLS, turn);
            }
    yoke_vector_destroy(x), yoke_vector_destroy(y), yoke_matrix_destroy(owners),
        yoke_matrix_destroy(laplacian);
    free(values), problem_free(&grid);
}

static void check_two_products(struct problem *problem, const double *values, yoke_vector *vector)
{
    double *once = plain_product(problem, values), *twice = plain_product(problem, once);
    check_vector(vector, twice + own_rows(runtime, problem).first);
    free(once), free(twice);
}

/* On cores these run as chains, strip by strip, which must break where rows need each other. */
static void queued_operations_see_what_they_would_one_by_one(void **state)
{
    const yoke_matrix_options options = start_setting(state);
    struct problem grid = grid_problem((struct grid){.edge = 36});
    const struct share share = own_rows(runtime, &grid);
    yoke_matrix *a;
    assert_ok(yoke_matrix_create(runtime, &share.csr, &options, &a));
    yoke_space *space = yoke_matrix_row_space(a);
    double *values = random_values(grid.rows, 7), *once = plain_product(&grid, values);
    yoke_vector *x = vector_of(space, values + share.first), *y = vector_of(space, NULL),
                *z = vector_of(space, NULL), *sum = vector_of(space, NULL), *spent = vector_of(space, NULL);
    assert_ok(yoke_runtime_begin(runtime));
    assert_ok(yoke_matrix_multiply(a, x, y));
    assert_ok(yoke_vector_fill(x, 0)); /* after the product has read it */
    assert_ok(yoke_vector_copy(y, x));
    assert_ok(yoke_matrix_multiply(a, x, z)); /* after all of x is written */
    for (int i = 0; i < 20; i++)
        assert_ok(yoke_vector_axpby(0.05, y, 1, spent));
    assert_ok(yoke_vector_copy(spent, sum));
    yoke_vector_destroy(spent);
    check_vector(sum, once + share.first);
    check_two_products(&grid, values, z);
    yoke_runtime_end(runtime);
    yoke_vector_destroy(x), yoke_vector_destroy(y), yoke_vector_destroy(z), yoke_vector_destroy(sum);
    yoke_matrix_destroy(a), problem_free(&grid), free(values), free(once);
}

static void write_indices(void *buffers[], void *indices)
{
    for (size_t i = 0; i < STARPU_VECTOR_GET_NX(buffers[0]); i++)
        ((double *)STARPU_VECTOR_GET_PTR(buffers[0]))[i] += (double)((const int64_t *)indices)[i];
}

static void users_tasks_and_halo_updates_keep_their_place_among_ours(void **state)
{
    static struct starpu_codelet codelet = {
        .cpu_funcs = {write_indices}, .nbuffers = 1, .modes = {STARPU_RW}};
    yoke_matrix_options options = start_setting(state);
    options.partition = true;
    for (int edge = 6; edge <= 36; edge += 30) {
        struct problem problem = grid_problem((struct grid){.edge = edge, .shuffled = true});
        const struct share share = own_rows(runtime, &problem);
        yoke_matrix *a, *halo;
        assert_ok(yoke_matrix_create(runtime, &share.csr, &options, &a));
        yoke_space *space = yoke_matrix_row_space(a);
        const int64_t wanted[] = {problem.rows - 1, test_rank(), 100, 100};
        assert_ok(yoke_halo_create(space, wanted, 4, &halo));
        yoke_vector *x = vector_of(space, NULL), *ghosts = vector_of(yoke_matrix_row_space(halo), NULL);

        assert_ok(yoke_runtime_begin(runtime));
        assert_ok(yoke_vector_fill(x, 0.5));
        for (int b = 0; b < yoke_space_block_count(space); b++) {
            const yoke_block block = yoke_vector_block(x, b);
            assert_int_equal(starpu_task_insert(&codelet, STARPU_RW, block.handle, STARPU_CL_ARGS_NFREE,
                                                block.indices, (size_t)0, 0),
                             0);
        }
        assert_ok(yoke_vector_axpby(2, x, 0, x));
        assert_ok(yoke_matrix_multiply(halo, x, ghosts));
        yoke_runtime_end(runtime);
        check_vector(ghosts, (double[]){2.0 * problem.rows - 1, 2 * test_rank() + 1, 201, 201});
        yoke_vector_destroy(x), yoke_vector_destroy(ghosts), yoke_matrix_destroy(halo),
            yoke_matrix_destroy(a);
        problem_free(&problem);
    }
}

static double host_only[1];
YOKE_KERNEL(not_for_devices, "r", 1, YOKE_MAX, out[0] = host_only[0];);

/* With three ranks, one has no rows, and so meets no failure of its own. */
static void a_kernel_that_a_device_cannot_compile_fails_on_all_ranks(void **state)
{
    start_setting(state);
    struct problem problem = dense_problem(8, (double[64]){0});
    const struct share share = own_rows(runtime, &problem);
    yoke_matrix *a;
    yoke_scalar *result;
    assert_ok(yoke_matrix_create(runtime, &share.csr, NULL, &a));
    assert_ok(yoke_scalar_create(runtime, &result));
    yoke_vector *x = vector_of(yoke_matrix_row_space(a), NULL);
    assert_ok(yoke_apply(&not_for_devices, &(yoke_operands){.vectors = {x}, .result = result}));
    assert_fails(yoke_scalar_get(result, &(double){0}, 1), YOKE_ERROR_SYSTEM, "not_for_devices", "host_only");
    yoke_vector_destroy(x), yoke_scalar_destroy(result), yoke_matrix_destroy(a), problem_free(&problem);
}

static void bad_arrays_on_one_rank_are_named_on_all(void **state)
{
    start_setting(state);
    struct problem problem = grid_problem((struct grid){.edge = 4});
    const struct share share = own_rows(runtime, &problem);
    const int64_t last = problem.starts[64] - 1;
    yoke_matrix *a, *b;
    assert_ok(yoke_matrix_create(runtime, &share.csr, NULL, &a));
    problem.indices[last] = 64;
    assert_fails(yoke_matrix_create(runtime, &share.csr, NULL, &b), YOKE_ERROR_INPUT,
                 "row 63: column 64 is outside 0..63");
    assert_null(b);
    problem.indices[last] = 63;
    problem.values[last] = NAN;
    assert_fails(yoke_matrix_update(a, &share.csr), YOKE_ERROR_INPUT, "row 63, column 63", "nan");
    problem.values[last] = 1;
    yoke_vector *x = vector_of(yoke_matrix_row_space(a), NULL), *values;
    assert_fails(yoke_matrix_values(a, &share.csr, &values), YOKE_ERROR_INPUT, "repeat an entry");
    yoke_csr wrong = share.csr;
    wrong.one_based = true;
    assert_fails(yoke_matrix_create(runtime, &wrong, NULL, &b), YOKE_ERROR_INPUT, "is one_based right?");
    wrong.rows = INT64_MAX;
    assert_fails(yoke_matrix_create(runtime, &wrong, NULL, &b), YOKE_ERROR_INPUT, "a rank takes 0 to");

    assert_ok(yoke_matrix_create(runtime, &share.csr, NULL, &b));
    assert_fails(yoke_matrix_multiply(a, x, x), YOKE_ERROR_INPUT, "overwrite its own x");
    assert_fails(yoke_matrix_multiply(b, x, x), YOKE_ERROR_INPUT, "column space");
    yoke_vector_destroy(x), yoke_matrix_destroy(a), yoke_matrix_destroy(b), problem_free(&problem);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(products_of_any_shape_and_format_match_a_plain_loop),
        ON(repeated_entries_add_up_in_rows_of_any_length, "cpu", 1),
        ON_EACH_DEVICE(a_grids_slices_share_what_is_the_same_and_no_more),
        ON_EACH_DEVICE(bands_may_lie_too_far_apart_for_16_bits),
        ON(rows_may_start_empty_and_end_full, "cpu", 1),
        ON_EACH_DEVICE(a_shuffled_mesh_is_reordered_and_runs_on_the_named_devices),
        ON_EACH_DEVICE(vector_operations_and_a_users_kernel_match_plain_loops),
        ON_EACH_DEVICE(a_product_can_write_a_matrixs_values),
        ON_EACH_DEVICE(queued_operations_see_what_they_would_one_by_one),
        ON(rows_can_follow_their_columns, "cpu", 1),
        ON(users_tasks_and_halo_updates_keep_their_place_among_ours, "cpu", 1),
        ON(users_tasks_and_halo_updates_keep_their_place_among_ours, "cpu,opencl", 0.5),
        ON(users_tasks_and_halo_updates_keep_their_place_among_ours, "cpu,cuda", 0.5),
        ON(users_tasks_and_halo_updates_keep_their_place_among_ours, "cpu,opencl", 0),
        ON(a_kernel_that_a_device_cannot_compile_fails_on_all_ranks, "cuda", 0),
        ON(a_kernel_that_a_device_cannot_compile_fails_on_all_ranks, "opencl", 0),
        ON(bad_arrays_on_one_rank_are_named_on_all, "cpu", 1),
    };
    return run_on_ranks(tests, NULL, NULL, 1, 3);
}
