/* Finds the facts about a matrix that decide how to solve with it. */
#include "solver.h"

#define SYMMETRY_TOLERANCE 1e-11
#define ROW_SUM_TOLERANCE 1e-13

enum { ASYMMETRY, POSITIVE, NEGATIVE, ZERO, UNBALANCED, SAME_SIGN_WEIGHT, WEIGHT, TALLIES };

struct survey {
    const struct csr *csr;
    double *scales; /* 1 / sqrt(each row's largest entry), with ghosts */
    double (*tallies)[TALLIES];
};

static yoke_status survey_rows(void *context, int64_t first, int64_t end)
{
    const struct survey *survey = context;
    const struct csr *csr = survey->csr;
    double tally[TALLIES] = {0};
    for (int64_t row = first; row < end; row++) {
        double diagonal = 0, sum = 0, weight = 0, largest = 0;
        for (int64_t k = csr->starts[row]; k < csr->starts[row + 1]; k++) {
            const double value = csr->values[k];
            diagonal = csr->columns[k] == row ? value : diagonal;
            sum += value;
            weight += fabs(value);
            largest = fabs(value) > largest ? fabs(value) : largest;
        }
        survey->scales[row] = largest > 0 ? 1 / sqrt(largest) : 1;
        tally[diagonal > 0 ? POSITIVE : diagonal < 0 ? NEGATIVE : ZERO]++;
        tally[UNBALANCED] += fabs(sum) > ROW_SUM_TOLERANCE * weight;
        if (largest > 0) {
            tally[SAME_SIGN_WEIGHT] +=
                ((weight + (diagonal < 0 ? -sum : sum)) / 2 - fabs(diagonal)) / largest;
            tally[WEIGHT] += (weight - fabs(diagonal)) / largest;
        }
    }
    memcpy(survey->tallies[first / csr_range_rows(csr)], tally, sizeof tally);
    return YOKE_OK;
}

/* A number from 1 to 2 that looks random, and is the same for (i, j) and (j, i). */
static double pair_weight(uint64_t i, uint64_t j)
{
    uint64_t bits = (i + j) * 0x9e3779b97f4a7c15 ^ (i ^ j) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 29) * 0x94d049bb133111eb;
    return 1 + (double)(int64_t)(bits >> 12) * 0x1p-52;
}

/* Sums w_ij (a_ij - a_ji) with random weights, which needs no transpose and is zero only by symmetry. */
static yoke_status weigh_asymmetry(void *context, int64_t first, int64_t end)
{
    const struct survey *survey = context;
    const struct csr *csr = survey->csr;
    double total = 0;
    for (int64_t row = first; row < end; row++) {
        const int64_t i = csr_global_column(csr, row);
        double sum = 0;
        for (int64_t k = csr->starts[row]; k < csr->starts[row + 1]; k++) {
            const int64_t j = csr_global_column(csr, csr->columns[k]);
            sum += ((i < j) - (i > j)) * pair_weight(i, j) * csr->values[k] * survey->scales[csr->columns[k]];
        }
        total += sum * survey->scales[row];
    }
    survey->tallies[first / csr_range_rows(csr)][ASYMMETRY] = total;
    return YOKE_OK;
}

yoke_status find_traits(const struct csr *csr, struct traits *traits)
{
    struct engine *engine = csr->engine;
    const int64_t parts = divide_up(csr->rows, csr_range_rows(csr));
    SCOPED double *scales = NULL, (*tallies)[TALLIES] = NULL;
    YOKE_TRY(ALLOCATE(scales, csr->rows + csr->ghost_count));
    YOKE_TRY(ALLOCATE(tallies, parts));
    struct survey survey = {csr, scales, tallies};
    YOKE_TRY(csr_on_cores(csr, "survey", survey_rows, &survey));
    YOKE_TRY(csr_fetch_ghosts(csr, scales));
    YOKE_TRY(csr_on_cores(csr, "survey", weigh_asymmetry, &survey));

    double total[TALLIES] = {0};
    for (int64_t part = 0; part < parts; part++)
        for (int i = 0; i < TALLIES; i++)
            total[i] += tallies[part][i];
    YOKE_TRY(comm_reduce(engine->comm, total, TALLIES, YOKE_SUM));
    traits->symmetric = fabs(total[ASYMMETRY]) <= SYMMETRY_TOLERANCE * sqrt(1 + total[WEIGHT]);
    traits->zero_diagonal = total[ZERO] > 0;
    traits->constant_null_space = traits->symmetric && total[UNBALANCED] == 0 && total[WEIGHT] > 0;
    traits->diagonal_sign = total[NEGATIVE] == 0 ? 1 : total[POSITIVE] == 0 ? -1 : 0;
    traits->positive_share = total[WEIGHT] > 0 ? total[SAME_SIGN_WEIGHT] / total[WEIGHT] : 0;
    return YOKE_OK;
}
