/* The device kernel around an element-wise body, with or without a sparse product. A group does one strip.
 * It follows kernel_language.h, layout.h, and definitions of READS and WRITES (bits by vector), SCALARS,
 * RESULTS, START, REDUCE, PRODUCT, VALUE and row_body. */

#define AT(type, pointer, buffer) ((GLOBAL type *)((pointer) + a.offsets[buffer]))
#define EACH_VECTOR(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7)
#define EACH_SCALAR(each) each(0) each(1) each(2) each(3)
#define VECTOR_PARAMETER(j) GLOBAL char *v##j,
#define SCALAR_PARAMETER(j) GLOBAL char *s##j,
#define LOAD_VECTOR(j) v[j] = READS >> j & 1 ? AT(double, v##j, FIRST_VECTOR + j)[row] : 0;
#define STORE_VECTOR(j)  \
    if (WRITES >> j & 1) \
        AT(double, v##j, FIRST_VECTOR + j)[row] = v[j];
#define LOAD_SCALAR(j)          \
    for (int k = 0; k < 8; k++) \
        s[j][k] = SCALARS >> j & 1 ? AT(double, s##j, FIRST_SCALAR + j)[k] : 0;

struct x_parts {
    GLOBAL const double *main, *other, *halo;
    int main_first, main_end, own_columns;
};

DEVICE_FUNCTION double x_at(struct x_parts x, int column)
{
    if (column >= x.main_first && column < x.main_end)
        return x.main[column - x.main_first];
    return column < x.own_columns ? x.other[column] : x.halo[column - x.own_columns];
}

DEVICE_FUNCTION double row_product(GLOBAL const char *structure, GLOBAL const VALUE *values,
                                   struct block_layout layout, struct x_parts x, int row)
{
    GLOBAL const unsigned short *indices = (GLOBAL const unsigned short *)(structure + layout.index_byte);
    const int height = (int)layout.height;
    double sum = 0;
    if (height == 1) {
        GLOBAL const int *starts = (GLOBAL const int *)structure;
        for (int k = starts[row]; k < starts[row + 1]; k++)
            sum += values[k] * x_at(x, ((GLOBAL const int *)indices)[k]);
        return sum;
    }
    GLOBAL const struct slice *slice = (GLOBAL const struct slice *)structure + row / height;
    const int count = slice[1].first_value - slice->first_value, base = slice->base;
    values += slice->first_value;
    indices += slice->first_index;
    for (int k = row % height; k < count; k += height)
        sum += values[k] * x_at(x, base == WIDE_SLICE ? ((GLOBAL const int *)indices)[k] : base + indices[k]);
    return sum;
}

KERNEL run_rows(EACH_VECTOR(VECTOR_PARAMETER) EACH_SCALAR(SCALAR_PARAMETER) GLOBAL char *results,
                GLOBAL char *structure, GLOBAL char *values, GLOBAL char *halo, GLOBAL char *main_x,
                GLOBAL char *other_x, struct row_arguments a)
{
    const long first = GROUP * STRIP_ROWS;
#if PRODUCT
    SHARED double products[STRIP_ROWS];
    struct x_parts x = {AT(double, main_x, MAIN_X_BUFFER),
                        AT(double, other_x, OTHER_X_BUFFER),
                        AT(double, halo, HALO_BUFFER),
                        (int)a.main_x_first,
                        (int)a.main_x_end,
                        (int)a.layout.own_columns};
    GLOBAL const char *block = AT(char, structure, STRUCTURE_BUFFER);
    for (int i = THREAD; i < STRIP_ROWS && first + i < a.rows; i += GROUP_SIZE) {
        const int place = a.layout.order_byte ? (unsigned char)block[a.layout.order_byte + first + i] : i;
        const double sum = row_product(block, AT(VALUE, values, VALUES_BUFFER), a.layout, x, (int)first + i);
        products[place] = a.layout.value_scale != 0 ? sum * a.layout.value_scale : sum;
    }
    BARRIER();
#endif

    double s[4][8], c[8], totals[RESULTS + 1];
    EACH_SCALAR(LOAD_SCALAR)
    for (int k = 0; k < 8; k++)
        c[k] = a.constants[k];
    for (int k = 0; k < RESULTS; k++)
        totals[k] = START;
    for (long row = first + THREAD; row < first + STRIP_ROWS && row < a.rows; row += GROUP_SIZE) {
        double v[8], out[8] = {0};
        EACH_VECTOR(LOAD_VECTOR)
#if PRODUCT
        row_body(v, products[row - first], s, c, out);
#else
        row_body(v, 0, s, c, out);
#endif
        EACH_VECTOR(STORE_VECTOR)
        for (int k = 0; k < RESULTS; k++)
            totals[k] = REDUCE(totals[k], out[k]);
    }

#if RESULTS
    SHARED double terms[RESULTS][GROUP_SIZE + 1];
    for (int k = 0; k < RESULTS; k++)
        terms[k][THREAD] = totals[k];
    BARRIER();
    if (THREAD < RESULTS) {
        double total = START;
        for (int i = 0; i < GROUP_SIZE; i++)
            total = REDUCE(total, terms[THREAD][i]);
        AT(double, results, RESULTS_BUFFER)[GROUP * RESULTS + THREAD] = total;
    }
#endif
}
