/* The sparse codelets, and their CPU functions. */
#include "device.h"

#define AHEAD_ENTRIES 512
#define LINE_DOUBLES 8
#define MIN_UNCACHED_ROWS 100000

static void start_strips(const struct row_job *job, const double *products, yoke_strip *strip)
{
    static const double zeros[STRIP_ROWS];
    *strip = (yoke_strip){.products = job->product.structure ? products : zeros};
    memcpy(strip->constants, job->constants, sizeof strip->constants);
    for (int j = 0; j < YOKE_MAX_SCALARS; j++)
        if (job->scalars[j])
            memcpy(strip->scalars[j], job->scalars[j], sizeof strip->scalars[j]);
    if (job->product.structure)
        job->product.runs[YOKE_CPU]++;
}

static inline void run_strip(const struct row_job *job, int64_t first, double *products, yoke_strip *strip)
{
    strip->rows = smaller(STRIP_ROWS, job->rows - first);
    for (int j = 0; j < YOKE_MAX_VECTORS && job->vectors[j]; j++) {
        strip->vectors[j] = job->vectors[j] + first;
        /* The next strip of a long vector then arrives during the product. */
        for (int i = 0; job->product.structure && job->rows >= MIN_UNCACHED_ROWS && i < STRIP_ROWS;
             i += LINE_DOUBLES)
            __builtin_prefetch(strip->vectors[j] + STRIP_ROWS + i, 0, 2);
    }
    if (job->product.structure)
        multiply_strip(&job->product, first, strip->rows, products);
    if (job->results)
        strip->results = job->results + first / STRIP_ROWS * job->kernel->results;
    job->kernel->run(strip);
}

static void run_rows(void *buffers[], void *argument)
{
    (void)buffers;
    const struct row_job *jobs = argument;
    _Alignas(64) double products[STRIP_ROWS];
    yoke_strip strips[MAX_CHAINED_JOBS];
    for (int i = 0; i <= jobs->followers; i++)
        start_strips(&jobs[i], products, &strips[i]);
    for (int64_t first = 0; first < jobs->rows; first += STRIP_ROWS)
        for (int i = 0; i <= jobs->followers; i++)
            run_strip(&jobs[i], first, products, &strips[i]);
}

static void find_totals(void *buffers[], void *argument)
{
    (void)buffers;
    const struct total_job *job = argument;
    const int count = job->kernel->results;
    for (int k = 0; k < count; k++) {
        double total = yoke_reduction_start(job->kernel->reduction);
        for (int64_t strip = 0; strip < job->strips; strip++)
            total = yoke_reduce(job->kernel->reduction, total, job->results[strip * count + k]);
        job->totals[k] = job->context->failure.status == YOKE_OK ? total : NAN;
    }
}

/* out = T^-1 (scales in), taking the rows in steps of 1 or -1. A row's newest unknown is its last entry. */
static inline __attribute__((always_inline)) void substitute(const char *domain,
                                                             const struct triangle *triangle, int64_t rows,
                                                             int64_t step, const double *scales,
                                                             const double *in, double *out)
{
    const int *starts = (const int *)(domain + triangle->row_starts);
    const uint16_t *columns = (const uint16_t *)(domain + triangle->columns);
    const double *values = (const double *)(domain + triangle->values);
    double previous = 0;
    for (int64_t row = step > 0 ? 0 : rows - 1; row >= 0 && row < rows; row += step) {
        double sum = step > 0 ? in[row] : in[row] * scales[row];
        int64_t k = starts[row];
        const int64_t last = starts[row + 1] - 1;
        if (last - k >= 4) { /* one sum would wait for each multiply-add in turn */
            double sums[4] = {sum};
            for (; last - k >= 4; k += 4) {
                __builtin_prefetch(values + k + step * AHEAD_ENTRIES);
#pragma GCC unroll 4
                for (int i = 0; i < 4; i++)
                    sums[i] -= values[k + i] * out[columns[k + i]];
            }
            sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        }
#pragma GCC unroll 3
        for (int i = 0; i < 3; i++)
            if (k < last) {
                sum -= values[k] * out[columns[k]];
                k++;
            }
        /* On a grid that is the row before, which would take longer to come back from memory than all else.
         */
        if (k == last && columns[k] == row - step)
            sum -= values[k] * previous;
        else if (k == last)
            sum -= values[k] * out[columns[k]];
        out[row] = previous = sum;
    }
}

VECTOR_CLONES static void solve_domain(const char *start, const double *in, double *out)
{
    const struct factor_domain domain = *(const struct factor_domain *)start;
    double *z = out + domain.first_row;
    substitute(start, &domain.lower, domain.rows, 1, NULL, in + domain.first_row, z);
    substitute(start, &domain.upper, domain.rows, -1, (const double *)(start + domain.inverse_diagonal), z,
               z);
}

static void solve_factors(void *buffers[], void *argument)
{
    (void)buffers;
    const struct factor_job *job = argument;
    for (int i = 0; i < job->domains; i++)
        solve_domain(job->factors + ((const long *)job->factors)[i], job->in, job->out);
}

struct starpu_codelet rows_codelet = {
    .name = "rows",
    .cpu_funcs = {run_rows},
    ON_DEVICES(run_rows_on_device),
    .nbuffers = STARPU_VARIABLE_NBUFFERS,
};

static int host_nodes[MAX_BLOCKS + 1] = {STARPU_MAIN_RAM};

struct starpu_codelet total_codelet = {
    .name = "total",
    .cpu_funcs = {find_totals},
    ON_DEVICES(find_totals),
    .nbuffers = STARPU_VARIABLE_NBUFFERS,
    .specific_nodes = 1,
    .dyn_nodes = host_nodes,
};

struct starpu_codelet factor_codelet = {
    .name = "ilu",
    .cpu_funcs = {solve_factors},
    ON_DEVICES(solve_factors_on_device),
    .nbuffers = STARPU_VARIABLE_NBUFFERS,
};

struct starpu_codelet time_memory_codelet = {.name = "time_memory", ON_DEVICES(time_memory_on_device)};
struct starpu_codelet release_codelet = {.name = "release_kernels", ON_DEVICES(release_device)};
