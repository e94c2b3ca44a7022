/* What the tests of `yoke solve` and `yoke spmv` share. */
#include "tests/commands/systems.h"

#include <math.h>

void need_data(void)
{
    if (run_command(
            "ln -sfn \"${YOKE_DATA:-$YOKE_SOURCE_DIR/../shared/data}\" data && test -f data/expected.tsv")
            .status != 0)
        skip_because("the public matrices are absent; set YOKE_DATA to their folder");
}

void need_opencl(void)
{
    if (!YOKE_WITH_OPENCL)
        skip_because("this build has no OpenCL");
}

void write_grid(const char *path, int side, double wind, bool closed)
{
    FILE *file = fopen(path, "w");
    require(file, "cannot create %s", path);
    const int rows = side * side * side;
    fprintf(file, "%s%d %d %d\n", GENERAL_BANNER, rows, rows, 7 * rows - 6 * side * side);
    for (int row = 0; row < rows; row++) {
        double diagonal = 0;
        for (int stride = 1; stride < rows; stride *= side)
            for (int step = -1; step <= 1; step += 2) {
                const int place = row / stride % side + step;
                const bool inside = place >= 0 && place < side;
                const double weight = 0.1 + (step < 0 ? wind : 0);
                diagonal += inside || !closed ? weight : 0;
                if (inside)
                    fprintf(file, "%d %d %.17g\n", row + 1, row + step * stride + 1, -weight);
            }
        fprintf(file, "%d %d %.17g\n", row + 1, row + 1, diagonal);
    }
    assert_int_equal(fclose(file), 0);
}

void write_ramp(const char *path, int64_t count)
{
    assert_int_equal(run_command("seq %d >%s", (int)count, path).status, 0);
}

double vector_norm(const char *path)
{
    yoke_array vector;
    assert_ok(yoke_array_read_vector(path, &vector));
    long double norm = 0;
    for (int64_t i = 0; i < vector.shape.size[0]; i++)
        norm = hypotl(norm, ((double *)vector.data)[i]);
    yoke_array_free(&vector);
    return (double)norm;
}

double relative_residual(const char *matrix_path, const char *x_path, const char *b_path)
{
    yoke_csr a;
    yoke_array x, b = {0};
    assert_ok(yoke_csr_read(matrix_path, &a));
    assert_ok(yoke_array_read_vector(x_path, &x));
    assert_int_equal(x.shape.size[0], a.columns);
    if (b_path) {
        assert_ok(yoke_array_read_vector(b_path, &b));
        assert_int_equal(b.shape.size[0], a.rows);
    }
    const int32_t *starts = a.row_starts, *columns = a.column_indices;
    long double residual_norm = 0, b_norm = 0;
    for (int64_t row = 0; row < a.rows; row++) {
        long double product = 0;
        double row_sum = 0;
        for (int32_t k = starts[row]; k < starts[row + 1]; k++) {
            product += (long double)a.values[k] * ((double *)x.data)[columns[k]];
            row_sum += a.values[k];
        }
        const double wanted = b_path ? ((double *)b.data)[row] : row_sum;
        residual_norm = hypotl(residual_norm, wanted - product);
        b_norm = hypotl(b_norm, wanted);
    }
    yoke_csr_free(&a);
    yoke_array_free(&x);
    yoke_array_free(&b);
    return (double)(residual_norm / b_norm);
}

struct outcome run_yoke(int ranks, int status, const char *format, ...)
{
    static json_t *report;
    char arguments[512], launcher[32] = "";
    va_list values;
    va_start(values, format);
    vsnprintf(arguments, sizeof arguments, format, values);
    va_end(values);
    if (ranks > 1)
        sprintf(launcher, "mpirun -n %d", ranks);
    /* The time limit turns a hang into a failure. */
    const struct command_result result = run_command("timeout 120 %s yoke %s --json", launcher, arguments);
    require(status == ANY_STATUS || result.status == status, "%s yoke %s gave status %d: %s%s", launcher,
            arguments, result.status, result.out, result.err);
    json_decref(report);
    report = json_loads(result.out, 0, NULL);
    require(report || (result.status != 0 && !*result.out), "not one JSON object: %s", result.out);
    if (report)
        assert_near(number_in(report, "ranks"), ranks, 0);
    return (struct outcome){result.status, report, result.err};
}

void assert_refused(int ranks, const char *arguments, const char *cause)
{
    const char *err = run_yoke(ranks, 2, "%s", arguments).err;
    assert_contains(err, cause, "yoke: ");
    require(!strstr(strstr(err, "yoke: ") + 1, "yoke: "), "several messages: %s", err);
}

void assert_ran_on(const json_t *report, const char *devices)
{
    for (const char *const *kind = (const char *[]){"cpu", "cuda", "opencl", NULL}; *kind; kind++) {
        const double runs = number_in(json_object_get(report, "block_runs"), *kind);
        require((runs > 0) == (strstr(devices, *kind) != NULL), "%g runs on %s, given %s", runs, *kind,
                devices);
    }
}
