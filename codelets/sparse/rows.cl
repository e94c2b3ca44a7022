/* The device kernel around an element-wise body, with or without a sparse product. A group does one strip,
 * and a thread one row. It follows totals.cl and definitions of READS and WRITES (bits by vector), SCALARS,
 * RESULTS, PRODUCT, X_IN_PARTS, VALUE and row_body. */

/* A thread asks for so many entries before it waits for the first. */
#define ENTRIES_IN_FLIGHT 4

#define AT(type, pointer, buffer) ((GLOBAL type *)((pointer) + a.offsets[buffer]))
#define EACH_VECTOR(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7)
#define EACH_SCALAR(each) each(0) each(1) each(2) each(3)
#define VECTOR_PARAMETER(j) GLOBAL char *v##j,
#define SCALAR_PARAMETER(j) GLOBAL char *s##j,
#define LOAD_VECTOR(j) v[j] = READS >> j & 1 && is_row ? AT(double, v##j, FIRST_VECTOR + j)[row] : 0;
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
    if (!X_IN_PARTS || (column >= x.main_first && column < x.main_end))
        return x.main[column - x.main_first];
    return column < x.own_columns ? x.other[column] : x.halo[column - x.own_columns];
}

/* Entries first, first + step, ... before `end`. */
DEVICE_FUNCTION double sum_entries(GLOBAL const VALUE *values, GLOBAL const unsigned short *indices,
                                   bool wide, int base, struct x_parts x, int first, int end, int step)
{
    double sum = 0;
    for (; first < end; first += ENTRIES_IN_FLIGHT * step) {
        int columns[ENTRIES_IN_FLIGHT];
        VALUE factors[ENTRIES_IN_FLIGHT];
        double elements[ENTRIES_IN_FLIGHT];
        UNROLL
        for (int i = 0, k = first; i < ENTRIES_IN_FLIGHT; i++, k += step) {
            columns[i] = k >= end ? 0
                         : wide   ? READ_ONCE((GLOBAL const int *)indices + k)
                                  : READ_ONCE(indices + k);
            factors[i] = k < end ? READ_ONCE(values + k) : 0;
        }
        UNROLL
        for (int i = 0, k = first; i < ENTRIES_IN_FLIGHT; i++, k += step)
            elements[i] = k < end ? x_at(x, columns[i] + base) : 0;
        UNROLL
        for (int i = 0; i < ENTRIES_IN_FLIGHT; i++)
            sum += factors[i] * elements[i];
    }
    return sum;
}

DEVICE_FUNCTION double row_product(GLOBAL const char *structure, GLOBAL const VALUE *values,
                                   struct block_layout layout, struct x_parts x, int row)
{
    GLOBAL const unsigned short *indices = (GLOBAL const unsigned short *)(structure + layout.index_byte);
    if (layout.height == 1) {
        GLOBAL const int *starts = (GLOBAL const int *)structure;
        return sum_entries(values, indices, true, 0, x, starts[row], starts[row + 1], 1);
    }
    GLOBAL const struct slice *slice = (GLOBAL const struct slice *)structure + row / ACCELERATOR_HEIGHT;
    const int count = slice->entries & ~SLICE_FLAGS, lane = row % ACCELERATOR_HEIGHT;
    values += slice->first_value;
    indices += slice->first_index;
    if (slice->entries & WIDE_SLICE) /* apart, so that each case is compiled without the other */
        return sum_entries(values, indices, true, slice->base, x, lane, count, ACCELERATOR_HEIGHT);
    return sum_entries(values, indices, false, slice->base, x, lane, count, ACCELERATOR_HEIGHT);
}

KERNEL run_rows(EACH_VECTOR(VECTOR_PARAMETER) EACH_SCALAR(SCALAR_PARAMETER) GLOBAL char *results,
                GLOBAL char *structure, GLOBAL char *values, GLOBAL char *halo, GLOBAL char *main_x,
                GLOBAL char *other_x, struct row_arguments a)
{
    const long row = GROUP * STRIP_ROWS + THREAD;
    const bool is_row = row < a.rows;
    double v[8], ax = 0;
    EACH_VECTOR(LOAD_VECTOR)
#if PRODUCT
    SHARED double products[STRIP_ROWS];
    struct x_parts x = {AT(double, main_x, MAIN_X_BUFFER),
                        AT(double, other_x, OTHER_X_BUFFER),
                        AT(double, halo, HALO_BUFFER),
                        (int)a.main_x_first,
                        (int)a.main_x_end,
                        (int)a.layout.own_columns};
    GLOBAL const char *block = AT(char, structure, STRUCTURE_BUFFER);
    if (is_row) {
        const int place = a.layout.order_byte ? (unsigned char)block[a.layout.order_byte + row] : THREAD;
        const double sum = row_product(block, AT(VALUE, values, VALUES_BUFFER), a.layout, x, (int)row);
        products[place] = a.layout.value_scale != 0 ? sum * a.layout.value_scale : sum;
    }
    BARRIER();
    ax = products[THREAD];
#endif

    double s[4][8], c[8], out[8] = {0};
    EACH_SCALAR(LOAD_SCALAR)
    for (int k = 0; k < 8; k++)
        c[k] = a.constants[k];
    if (is_row) {
        row_body(v, ax, s, c, out);
        EACH_VECTOR(STORE_VECTOR)
    }

#if RESULTS
    SHARED double terms[RESULTS][GROUP_SIZE];
    UNROLL
    for (int k = 0; k < RESULTS; k++) {
        const double total = group_total(is_row ? out[k] : START, terms[k]);
        if (THREAD == 0)
            AT(double, results, RESULTS_BUFFER)[GROUP * RESULTS + k] = total;
    }
#endif
}
