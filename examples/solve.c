/* Solves -u'' = 1 on (0, 1), with u = 0 at both ends, from CSR arrays. */
#include <yoke/yoke.h>

enum { N = 999 };

int main(void)
{
    static int32_t starts[N + 1], columns[3 * N];
    static double values[3 * N], b[N], x[N];
    for (int row = 0, k = 0; row < N; starts[++row] = k) {
        for (int column = row - 1; column <= row + 1; column++)
            if (column >= 0 && column < N) {
                columns[k] = column;
                values[k++] = column == row ? 2 : -1;
            }
        b[row] = 1.0 / (N + 1) / (N + 1);
    }

    const yoke_csr a = {.rows = N, .row_starts = starts, .column_indices = columns, .values = values};
    yoke_runtime *runtime = NULL;
    yoke_solver *solver = NULL;
    yoke_status status = yoke_runtime_create(NULL, &runtime);
    if (status == YOKE_OK)
        status = yoke_solver_create(runtime, &a, NULL, &solver);
    if (status == YOKE_OK)
        status = yoke_solver_solve(solver, b, x);
    if (status == YOKE_OK)
        printf("u(1/2) = %.6f; exactly, it is 1/8\n", x[N / 2]);
    else
        fprintf(stderr, "%s\n", yoke_error_message());
    yoke_solver_destroy(solver);
    yoke_runtime_destroy(runtime);
    return status;
}
