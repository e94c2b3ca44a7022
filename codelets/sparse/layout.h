/* How sparse data lie in memory, and the device kernels' arguments. C, OpenCL C and CUDA all read this. */
#ifndef YOKE_CODELETS_SPARSE_LAYOUT_H
#define YOKE_CODELETS_SPARSE_LAYOUT_H

/* A block's rows are handled in strips, and a reduction adds the strips' results in order. Blocks start on a
 * whole strip, so sums do not depend on how many blocks there are. */
#define STRIP_ROWS 256

/* Sliced ELLPACK: `height` rows, padded to one length and stored column by column. Slices with the same
 * offsets, or the same values, share one copy of them. */
struct slice {
    int first_value;
    int first_index; /* in 16-bit units */
    int base;        /* of its column offsets */
    int entries;     /* a multiple of the height, plus these flags */
};
/* Each row's offsets are those of the row before, plus one, and none reaches the halo. */
#define BANDED_SLICE 1
/* The offsets have 32 bits, not 16. Only then may they reach the halo. */
#define WIDE_SLICE 2
#define SLICE_FLAGS (BANDED_SLICE | WIDE_SLICE)
/* A core takes eight rows at once, and a GPU a warp's worth. A block may move to any device in use. */
#define CORE_HEIGHT 8
#define ACCELERATOR_HEIGHT 32

/* A block's structure starts with its slices, or for CSR its row starts and one more to end them.
 * Columns from `own_columns` on are in the halo. */
struct block_layout {
    long height; /* 1: CSR */
    long
        order_byte; /* of a byte for each row, its place in the strip before sorting by length; 0: unsorted */
    long index_byte;
    long own_columns;
    double value_scale; /* of values that are stored as floats; 0: they are doubles */
};

enum row_buffer {
    FIRST_VECTOR = 0,
    FIRST_SCALAR = 8,
    RESULTS_BUFFER = 12,
    STRUCTURE_BUFFER,
    VALUES_BUFFER,
    HALO_BUFFER,
    MAIN_X_BUFFER, /* the block of x that most columns fall in */
    OTHER_X_BUFFER,
    ROW_BUFFERS
};

struct row_arguments {
    long rows, main_x_first, main_x_end;
    long offsets[ROW_BUFFERS]; /* in bytes */
    struct block_layout layout;
    double constants[8];
};

struct total_arguments {
    long offsets[2]; /* of the results and the totals, in bytes */
    long strips, results;
    long continues; /* the totals already hold an earlier block's */
};

/* One triangular factor, without its diagonal, as byte offsets from its domain. Rows of a level are
 * independent; only devices use the levels. */
struct triangle {
    long row_starts, columns, values;      /* int, unsigned short, double */
    long levels, level_starts, level_rows; /* a count, int, unsigned short */
};

/* Incomplete factors start with the byte offset of each domain. They are L D U, where L and U have diagonals
 * of 1. */
struct factor_domain {
    long first_row, rows;
    long inverse_diagonal;
    struct triangle lower, upper;
};

struct factor_arguments {
    long offsets[3]; /* of the factors, the input and the output, in bytes */
};

#endif
