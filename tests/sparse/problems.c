/* Test matrices, whole on every rank, with a plain product as the independent answer. */
#include "problems.h"

#include <string.h>

yoke_runtime *runtime;

static struct problem empty_problem(int64_t rows, int64_t columns, int64_t capacity)
{
    const struct problem problem = {rows, columns, calloc(rows + 1, sizeof(int64_t)),
                                    calloc(capacity + 1, sizeof(int64_t)),
                                    calloc(capacity + 1, sizeof(double))};
    require(problem.starts && problem.indices && problem.values, "no memory");
    return problem;
}

static void add_entry(struct problem *problem, int64_t row, int64_t column, double value)
{
    problem->indices[problem->starts[row + 1]] = column;
    problem->values[problem->starts[row + 1]++] = value;
}

static double conductivity(struct grid grid, const int at[3])
{
    const int colour = 4 * at[0] / grid.edge + 4 * at[1] / grid.edge + 4 * at[2] / grid.edge;
    return grid.contrast != 0 && colour % 2 ? grid.contrast : 1;
}

static void add_cell(struct problem *problem, struct grid grid, int64_t row, int64_t cell,
                     const int64_t *row_of)
{
    const int n = grid.edge, at[3] = {cell % n, cell / n % n, cell / n / n};
    add_entry(problem, row, row, grid.shift);
    for (int face = 0; face < 6; face++) {
        int to[3] = {at[0], at[1], at[2]};
        to[face / 2] += face % 2 ? 1 : -1;
        const double own = conductivity(grid, at), inflow = face == 0 ? grid.convection : 0;
        if (to[face / 2] < 0 || to[face / 2] >= n) {
            add_entry(problem, row, row, grid.neumann ? 0 : 2 * own + inflow);
            continue;
        }
        const double coupling = 2 / (1 / own + 1 / conductivity(grid, to)) + inflow;
        add_entry(problem, row, row_of[to[0] + n * (to[1] + (int64_t)n * to[2])], -coupling);
        add_entry(problem, row, row, coupling);
    }
}

struct problem grid_problem(struct grid grid)
{
    const int64_t rows = (int64_t)grid.edge * grid.edge * grid.edge;
    struct problem problem = empty_problem(rows, rows, 13 * rows);
    int64_t *cell_of = calloc(2 * rows, sizeof *cell_of), *row_of = cell_of + rows;
    require(cell_of, "no memory");
    srand48(1);
    for (int64_t i = 0; i < rows; i++) {
        const int64_t j = grid.shuffled ? lrand48() % (i + 1) : i;
        cell_of[i] = cell_of[j];
        cell_of[j] = i;
    }
    for (int64_t row = 0; row < rows; row++)
        row_of[cell_of[row]] = row;
    for (int64_t row = 0; row < rows; row++) {
        problem.starts[row + 1] = problem.starts[row];
        add_cell(&problem, grid, row, cell_of[row], row_of);
    }
    free(cell_of);
    return problem;
}

struct problem random_problem(int64_t rows, int64_t columns, int longest)
{
    struct problem problem = empty_problem(rows, columns, 8 * rows + (rows / 97 + 1) * longest);
    srand48(2);
    for (int64_t row = 0; row < rows; row++) {
        problem.starts[row + 1] = problem.starts[row];
        int64_t length = lrand48() % (row % 97 ? 9 : longest + 1);
        length = length < columns ? length : columns;
        const int64_t start = lrand48();
        for (int64_t k = 0; k < length; k++)
            add_entry(&problem, row, (start + k * (columns / length)) % columns, drand48() - 0.5);
    }
    return problem;
}

struct problem repeating_problem(int64_t rows)
{
    struct problem problem = empty_problem(rows, rows, rows * rows / 2);
    srand48(5);
    for (int64_t row = 0; row < rows; row++) {
        problem.starts[row + 1] = problem.starts[row];
        for (int64_t k = 0; k < row; k++)
            add_entry(&problem, row, lrand48() % row * (rows / row), drand48() - 0.5);
    }
    return problem;
}

struct problem lopsided_problem(int64_t rows, int64_t wide, int64_t reach)
{
    struct problem problem = empty_problem(rows, rows, 3 * rows + 2 * reach * wide);
    for (int64_t row = 0; row < rows; row++) {
        const int64_t first = problem.starts[row + 1] = problem.starts[row];
        for (int64_t column = row < reach ? 0 : row - reach; column <= row + reach && column < rows; column++)
            if (column != row && (llabs(column - row) == 1 || (row < wide && column < wide)))
                add_entry(&problem, row, column, -1);
        add_entry(&problem, row, row, 1.1 * (double)(problem.starts[row + 1] - first));
    }
    return problem;
}

struct problem banded_problem(int64_t rows, int64_t reach)
{
    struct problem problem = empty_problem(rows, rows, 3 * rows);
    srand48(4);
    for (int64_t row = 0; row < rows; row++) {
        problem.starts[row + 1] = problem.starts[row];
        for (int64_t column = row - reach; column <= row + reach; column += reach)
            if (column >= 0 && column < rows)
                add_entry(&problem, row, column, drand48() - 0.5);
    }
    return problem;
}

struct problem hub_problem(int64_t rows)
{
    enum { EDGES = 5 };
    struct problem problem = empty_problem(rows, rows, (4 * EDGES + 1) * rows);
    int64_t *far_ends = calloc(EDGES * rows, sizeof *far_ends);
    require(far_ends, "no memory");
    srand48(3);
    for (int64_t edge = 0; edge < EDGES * rows; edge++)
        far_ends[edge] = (int64_t)(pow(drand48(), 3) * (double)rows);
    for (int64_t row = 0; row < rows; row++) {
        problem.starts[row + 1] = problem.starts[row];
        add_entry(&problem, row, row, 0.01);
        for (int64_t edge = 0; edge < EDGES * rows; edge++)
            if ((edge / EDGES == row) != (far_ends[edge] == row)) {
                add_entry(&problem, row, edge / EDGES + far_ends[edge] - row, -1);
                add_entry(&problem, row, row, 1);
            }
    }
    free(far_ends);
    return problem;
}

struct problem coupled_problem(struct problem scalar)
{
    struct problem problem = empty_problem(3 * scalar.rows, 3 * scalar.rows, 9 * scalar.starts[scalar.rows]);
    for (int64_t row = 0; row < problem.rows; row++) {
        problem.starts[row + 1] = problem.starts[row];
        for (int64_t k = scalar.starts[row / 3]; k < scalar.starts[row / 3 + 1]; k++)
            for (int kind = 0; kind < 3; kind++)
                add_entry(&problem, row, 3 * scalar.indices[k] + kind,
                          scalar.values[k] * (kind == row % 3 ? 1 : 0.3));
    }
    problem_free(&scalar);
    return problem;
}

struct problem dense_problem(int rows, const double *values)
{
    struct problem problem = empty_problem(rows, rows, rows * rows);
    for (int row = 0; row < rows; row++) {
        problem.starts[row + 1] = problem.starts[row];
        for (int column = 0; column < rows; column++)
            add_entry(&problem, row, column, values[row * rows + column]);
    }
    return problem;
}

void problem_free(struct problem *problem)
{
    free(problem->starts);
    free(problem->indices);
    free(problem->values);
}

static int64_t first_row_of(int rank, int ranks, int64_t rows)
{
    return rank == ranks ? rows : rows * (ranks > 2 && rank == 2 ? 1 : rank) / (ranks + 1);
}

struct share own_rows(const yoke_runtime *on, const struct problem *problem)
{
    static int64_t *starts;
    int ranks;
    const int rank = yoke_runtime_rank(on, &ranks);
    const int64_t first = first_row_of(rank, ranks, problem->rows);
    const int64_t rows = first_row_of(rank + 1, ranks, problem->rows) - first,
                  offset = problem->starts[first];
    free(starts);
    starts = calloc(rows + 1, sizeof *starts);
    require(starts, "no memory");
    for (int64_t row = 0; row <= rows; row++)
        starts[row] = problem->starts[first + row] - offset;
    return (struct share){first,
                          {rows, problem->columns, starts, problem->indices + offset,
                           problem->values + offset, .wide_indices = true}};
}

double *random_values(int64_t count, int seed)
{
    double *values = calloc(count + 1, sizeof *values);
    require(values, "no memory");
    srand48(seed);
    for (int64_t i = 0; i < count; i++)
        values[i] = 2 * drand48() - 1;
    return values;
}

double *plain_product(const struct problem *problem, const double *x)
{
    double *y = calloc(problem->rows + 1, sizeof *y);
    require(y, "no memory");
    for (int64_t row = 0; row < problem->rows; row++)
        for (int64_t k = problem->starts[row]; k < problem->starts[row + 1]; k++)
            y[row] += problem->values[k] * x[problem->indices[k]];
    return y;
}

void start_runtime(const char *devices, const char *scheduler, int cores)
{
    const yoke_runtime_options options = {
        .devices = devices, .scheduler = scheduler, .cores = cores, .join_launcher = true};
    const yoke_status status = yoke_runtime_create(&options, &runtime);
    if (status == YOKE_ERROR_INPUT && strstr(devices, "cuda") && strstr(yoke_error_message(), "cuda"))
        skip_because("there is no CUDA device");
    if (!YOKE_WITH_OPENCL && strstr(devices, "opencl"))
        skip_because("this build has no OpenCL");
    assert_ok(status);
}

int stop_runtime(void **state)
{
    (void)state;
    const yoke_status status = yoke_runtime_destroy(runtime);
    runtime = NULL;
    return status;
}

yoke_matrix_options start_setting(void **state)
{
    const struct setting *setting = *state;
    start_runtime(setting->devices, "hybrid-tabu", 0);
    return (yoke_matrix_options){.fix_alpha = strchr(setting->devices, ',') != NULL, .alpha = setting->alpha};
}
