/* The factored sparse approximate inverse (Kolotilina and Yeremin, 1993): M = G' G, where G has the pattern
 * of A's lower triangle within a rank, and each of its rows solves a small dense system. */
#include "solver.h"

#include "src/sparse/builder.h"

#include <stdlib.h>

/* A row's cost grows with the cube of this; a longer row keeps its strongest entries. */
#define MAX_ROW 48
#define MIN_PIVOT 1e-12
#define LANES 4

typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));
_Static_assert(MAX_ROW % LANES == 0, "rows are taken a vector at a time");

YOKE_KERNEL(fsai_backward, "wr", 1, YOKE_SUM, v[0] = c[0] * ax; out[0] = v[0] * v[1];);

struct fsai {
    struct preconditioner head;
    yoke_matrix *g, *transpose;
    yoke_vector *between;
    double sign;
};

struct source {
    const struct csr *a;
    const double *diagonal;
    double sign;
};

/* In order of column, ending with the row itself. */
static int choose_pattern(const struct source *source, int64_t row, int32_t *pattern)
{
    const struct csr *a = source->a;
    double strengths[MAX_ROW];
    int count = 0;
    for (int64_t k = a->starts[row]; k < a->starts[row + 1] && a->columns[k] < row; k++) {
        pattern[count] = a->columns[k];
        strengths[count] = a->values[k] / source->diagonal[a->columns[k]] * a->values[k] * source->sign;
        if (a->values[k] == 0 || ++count < MAX_ROW)
            continue;
        int weakest = 0;
        for (int i = 1; i < count; i++)
            weakest = strengths[i] < strengths[weakest] ? i : weakest;
        count--;
        memmove(pattern + weakest, pattern + weakest + 1, (count - weakest) * sizeof *pattern);
        memmove(strengths + weakest, strengths + weakest + 1, (count - weakest) * sizeof *strengths);
    }
    pattern[count] = row;
    return count + 1;
}

/* The upper triangle of A on the pattern, from row 1 on. Row 0 takes what lies outside it. */
static void gather_system(const struct source *source, const int32_t *pattern, int count,
                          struct builder *builder, double system[][MAX_ROW])
{
    const struct csr *a = source->a;
    for (int j = 0; j < count; j++) {
        builder_add(builder, pattern[j], j + 1);
        for (int first = j / LANES * LANES; first < count; first += LANES)
            memset(&system[j + 1][first], 0, LANES * sizeof(double));
    }
    for (int i = 0; i < count; i++)
        for (int64_t k = a->starts[pattern[i]], end = a->starts[pattern[i] + 1];
             k < end && a->columns[k] <= pattern[i]; k++)
            system[(int)builder->sums[builder_slot(builder, a->columns[k])]][i] = source->sign * a->values[k];
    builder_collect(builder, 1);
}

/* Cholesky's U, in place, with its diagonal inverted. False if the system is not definite. */
VECTOR_CLONES static bool factorise(int count, double u[][MAX_ROW])
{
    for (int i = 0; i < count; i++) {
        const double diagonal = u[i][i];
        double scale = 0;
        for (int first = i / LANES * LANES; first < count; first += LANES) {
            lanes sums = *(lanes *)&u[i][first];
            for (int k = 0; k < i; k++)
                sums -= u[k][i] * *(lanes *)&u[k][first];
            if (first <= i) {
                if (!(sums[i - first] > MIN_PIVOT * fabs(diagonal)))
                    return false;
                scale = 1 / sqrt(sums[i - first]);
            }
            *(lanes *)&u[i][first] = sums * scale;
        }
        u[i][i] = scale;
    }
    return true;
}

/* The row solves U g = (0, ..., 0, 1), which makes the diagonal of G A G' one. */
static yoke_status build_row(const void *context, int64_t row, struct builder *builder)
{
    const struct source *source = context;
    int32_t pattern[MAX_ROW];
    _Alignas(64) double system[MAX_ROW + 1][MAX_ROW];
    double(*u)[MAX_ROW] = system + 1;
    const int count = choose_pattern(source, row, pattern);
    YOKE_TRY(builder_reserve(builder, count));
    gather_system(source, pattern, count, builder, system);
    if (!factorise(count, u)) {
        builder->count = builder->row_start;
        builder_append(builder, row, 1 / sqrt(fabs(source->diagonal[row])));
        return YOKE_OK;
    }
    double *g = builder->values + builder->row_start;
    for (int i = count - 1; i >= 0; i--) {
        double sum = i == count - 1;
        for (int j = count - 1; j > i; j--)
            sum -= u[i][j] * g[j];
        g[i] = sum * u[i][i];
    }
    return YOKE_OK;
}

static yoke_status build_part(const void *context, struct part *part)
{
    return build_rows(context, part, build_row);
}

static yoke_status apply_fsai(struct preconditioner *self, yoke_vector *r, yoke_vector *z, yoke_scalar *rz)
{
    const struct fsai *fsai = (struct fsai *)self;
    YOKE_TRY(yoke_matrix_multiply(fsai->g, r, fsai->between));
    return APPLY(fsai_backward, .vectors = {z, r}, .constants = {fsai->sign}, .result = rz,
                 .matrix = fsai->transpose, .x = fsai->between);
}

static void destroy(struct preconditioner *self)
{
    struct fsai *fsai = (struct fsai *)self;
    yoke_matrix_destroy(fsai->g);
    yoke_matrix_destroy(fsai->transpose);
    yoke_vector_destroy(fsai->between);
    free(fsai);
}

yoke_status make_fsai(const yoke_solver *solver, struct preconditioner **made)
{
    YOKE_TRY(preconditioner_allocate(sizeof(struct fsai),
                                     (struct preconditioner){apply_fsai, .destroy = destroy}, made));
    struct fsai *fsai = (struct fsai *)*made;
    const struct csr *a = &solver->host;
    yoke_space *space = solver->space;
    fsai->sign = solver->traits.diagonal_sign;
    SCOPED double *diagonal = NULL;
    SCOPED_CSR g = {0}, transpose = {0};
    YOKE_TRY(csr_diagonal(a, &diagonal));
    YOKE_TRY(csr_init(&g, a->engine, a->row_ranges, a->column_ranges));
    YOKE_TRY(csr_build(&g, "fsai", csr_entries(a), build_part, &(struct source){a, diagonal, fsai->sign}));
    YOKE_TRY(csr_transpose(&g, &transpose));
    YOKE_TRY(matrix_create(&g, space, space, &solver->options.matrix, true, &fsai->g));
    YOKE_TRY(matrix_create(&transpose, space, space, &solver->options.matrix, true, &fsai->transpose));
    return vector_create(space, &fsai->between);
}
