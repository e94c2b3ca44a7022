// A C++ user's program: -u'' = 1 on (0, 1), with one unknown at 1/2.
#include <yoke/yoke.h>

#include <cstdio>
#include <vector>

int main()
{
    const std::vector<int32_t> starts{0, 1}, columns{0};
    std::vector<double> values{2}, b{0.25}, x(1);
    yoke_csr a{};
    a.rows = 1;
    a.row_starts = starts.data();
    a.column_indices = columns.data();
    a.values = values.data();
    yoke_runtime *runtime;
    yoke_solver *solver;
    YOKE_TRY(yoke_runtime_create(nullptr, &runtime));
    YOKE_TRY(yoke_solver_create(runtime, &a, nullptr, &solver));
    YOKE_TRY(yoke_solver_solve(solver, b.data(), x.data()));
    std::printf("u(1/2) = %f\n", x[0]);
    yoke_solver_destroy(solver);
    return yoke_runtime_destroy(runtime);
}
