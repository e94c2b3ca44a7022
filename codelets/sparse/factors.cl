/* The device kernel that solves with incomplete factors. A group does one domain, a level at a time.
 * It follows kernel_language.h and layout.h. */

DEVICE_FUNCTION void substitute(GLOBAL const char *domain, struct triangle t, GLOBAL const double *scales,
                                GLOBAL const double *in, GLOBAL double *out)
{
    GLOBAL const int *level_starts = (GLOBAL const int *)(domain + t.level_starts);
    GLOBAL const int *row_starts = (GLOBAL const int *)(domain + t.row_starts);
    GLOBAL const unsigned short *level_rows = (GLOBAL const unsigned short *)(domain + t.level_rows);
    GLOBAL const unsigned short *columns = (GLOBAL const unsigned short *)(domain + t.columns);
    GLOBAL const double *values = (GLOBAL const double *)(domain + t.values);
    for (long level = 0; level < t.levels; level++) {
        for (int i = level_starts[level] + THREAD; i < level_starts[level + 1]; i += GROUP_SIZE) {
            const int row = level_rows[i];
            double sum = scales ? in[row] * scales[row] : in[row];
            for (int k = row_starts[row]; k < row_starts[row + 1]; k++)
                sum -= values[k] * out[columns[k]];
            out[row] = sum;
        }
        GLOBAL_BARRIER();
    }
}

KERNEL solve_factors(GLOBAL char *factors, GLOBAL char *in, GLOBAL char *out, struct factor_arguments a)
{
    factors += a.offsets[0];
    GLOBAL const char *start = factors + ((GLOBAL const long *)factors)[GROUP];
    const struct factor_domain domain = *(GLOBAL const struct factor_domain *)start;
    GLOBAL double *z = (GLOBAL double *)(out + a.offsets[2]) + domain.first_row;
    substitute(start, domain.lower, 0, (GLOBAL const double *)(in + a.offsets[1]) + domain.first_row, z);
    substitute(start, domain.upper, (GLOBAL const double *)(start + domain.inverse_diagonal), z, z);
}
