/* An MPI solver of the heat equation, whose time steps a model skips:
 *
 *     mpirun -n 3 examples/coupled [MODEL]
 *
 * MODEL is a .safetensors or .onnx file that forecasts cubes. Without it, a model of the program's own
 * extrapolates each cell in time. */
#include <yoke/yoke.h>

#include <math.h>
#include <mpi.h>
#include <stdlib.h>

enum { N = 36, STEPS = 600, FRAMES = 3, EDGE = 4, CUBE_CELLS = EDGE * EDGE * EDGE };
static const double time_step = 0.125;

/* A slab of the cube, as u[z][y][x] with one layer of ghosts all round. They are 0 at the cube's sides. */
typedef double plane[N + 2][N + 2];
struct slab {
    int first, planes, below, above;
    plane *u, *next;
};

static double exact(const struct slab *slab, int x, int y, int z, double time)
{
    const double k = M_PI / (N + 1);
    return exp(-3 * k * k * time) * sin(k * x) * sin(k * y) * sin(k * (slab->first + z));
}

#define FOR_CELLS(slab)                       \
    for (int z = 1; z <= (slab)->planes; z++) \
        for (int y = 1; y <= N; y++)          \
            for (int x = 1; x <= N; x++)

static void solve_step(struct slab *slab)
{
    plane *u = slab->u;
    const int count = sizeof(plane) / sizeof(double);
    MPI_Sendrecv(u[1], count, MPI_DOUBLE, slab->below, 0, u[slab->planes + 1], count, MPI_DOUBLE, slab->above,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(u[slab->planes], count, MPI_DOUBLE, slab->above, 0, u[0], count, MPI_DOUBLE, slab->below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    FOR_CELLS(slab)
    {
        const double around = u[z][y][x - 1] + u[z][y][x + 1] + u[z][y - 1][x] + u[z][y + 1][x] +
                              u[z - 1][y][x] + u[z + 1][y][x];
        slab->next[z][y][x] = u[z][y][x] + time_step * (around - 6 * u[z][y][x]);
    }
    slab->u = slab->next;
    slab->next = u;
}

/* All that a solver needs of Yoke is in this function, and in the calls that make the runtime and the model.
 */
static yoke_status simulate(yoke_runtime *runtime, yoke_model *model, struct slab *slab, int *solved,
                            double *time)
{
    const yoke_field_layout layout = {.size = {N, N, slab->planes},
                                      .ghosts_before = {1, 1, 1},
                                      .ghosts_after = {1, 1, 1},
                                      .type = YOKE_FLOAT64};
    yoke_coupler *coupler;
    YOKE_TRY(yoke_coupler_create(runtime, model, &layout,
                                 &(yoke_coupler_options){.frames = FRAMES, .interval = 12}, &coupler));
    yoke_status status = YOKE_OK;
    for (int64_t step = 0; step < STEPS;) {
        yoke_advance advance;
        if ((status = yoke_coupler_step(coupler, slab->u, time_step, &advance)) != YOKE_OK)
            break;
        if (advance.steps == 0) {
            solve_step(slab);
            ++*solved;
            advance = (yoke_advance){.steps = 1, .time = time_step};
        }
        step += advance.steps;
        *time += advance.time;
    }
    yoke_coupler_destroy(coupler);
    return status;
}

/* The parabola through a cell's three frames, two frames on. */
static yoke_status extrapolate(void *context, const yoke_batch *batch)
{
    (void)context;
    const double(*past)[FRAMES][CUBE_CELLS] = batch->inputs->data;
    double(*future)[2][CUBE_CELLS] = batch->outputs->data;
    for (int64_t sample = 0; sample < batch->samples; sample++)
        for (int i = 0; i < CUBE_CELLS; i++) {
            const double a = past[sample][0][i], b = past[sample][1][i], c = past[sample][2][i];
            future[sample][0][i] = a - 3 * b + 3 * c;
            future[sample][1][i] = 3 * a - 8 * b + 6 * c;
        }
    return YOKE_OK;
}

static yoke_status make_model(yoke_runtime *runtime, const char *path, yoke_model **model)
{
    if (path)
        return yoke_model_load(runtime, path, NULL, model);
    const yoke_port past = {"past", YOKE_FLOAT64, {2, {FRAMES, CUBE_CELLS}}};
    const yoke_port future = {"future", YOKE_FLOAT64, {2, {2, CUBE_CELLS}}};
    const yoke_model_definition parabola = {"parabola", {1, 1, &past, &future}, .run[YOKE_CPU] = extrapolate};
    return yoke_model_create(runtime, &parabola, NULL, model);
}

static void report(const struct slab *slab, int solved, double time)
{
    double error = 0;
    FOR_CELLS(slab)
    {
        error = fmax(error, fabs(slab->u[z][y][x] - exact(slab, x, y, z, time)));
    }
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (slab->below == MPI_PROC_NULL)
        printf("reached t = %g by solving %d of %.0f steps; the largest error is %.2e\n", time, solved,
               time / time_step, error);
}

static yoke_status run(yoke_runtime *runtime, yoke_model *model)
{
    int ranks, solved = 0;
    const int rank = yoke_runtime_rank(runtime, &ranks);
    const int first = N * rank / ranks, planes = N * (rank + 1) / ranks - first;
    plane *both = calloc(planes + 2, 2 * sizeof(plane));
    yoke_status status =
        yoke_runtime_agree(runtime, both ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory"));
    if (both && status == YOKE_OK) {
        struct slab slab = {first,
                            planes,
                            rank > 0 ? rank - 1 : MPI_PROC_NULL,
                            rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL,
                            both,
                            both + planes + 2};
        FOR_CELLS(&slab)
        {
            slab.u[z][y][x] = exact(&slab, x, y, z, 0);
        }
        double time = 0;
        if ((status = simulate(runtime, model, &slab, &solved, &time)) == YOKE_OK)
            report(&slab, solved, time);
    }
    free(both);
    return status;
}

int main(int argc, char **argv)
{
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    yoke_runtime *runtime = NULL;
    yoke_model *model = NULL;
    yoke_status status = yoke_runtime_create(&(yoke_runtime_options){.communicator = &world}, &runtime);
    if (status == YOKE_OK)
        status = make_model(runtime, argc > 1 ? argv[1] : NULL, &model);
    if (status == YOKE_OK)
        status = run(runtime, model);
    if (status != YOKE_OK && rank == 0)
        fprintf(stderr, "%s\n", yoke_error_message());
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
    MPI_Finalize();
    return status;
}
