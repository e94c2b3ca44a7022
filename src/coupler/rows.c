/* The coupler's inner loops. Each is written once, and compiled for each type and for the common strides. */
#include "rows.h"

#include "codelets/sparse/codelets.h"

#include <float.h>
#include <math.h>

#define PREFETCH_BYTES 256
#define SPECIALISED static inline __attribute__((always_inline))

/* Calls function(is_double, number, ...) with constants for the type and for two usual values of `number`. */
#define BY_TYPE(function, type, ...) \
    ((type) == YOKE_FLOAT64 ? function(true, __VA_ARGS__) : function(false, __VA_ARGS__))
#define SPECIALISE(function, type, number, usual, also_usual, ...)                 \
    ((number) == (usual)        ? BY_TYPE(function, type, usual, __VA_ARGS__)      \
     : (number) == (also_usual) ? BY_TYPE(function, type, also_usual, __VA_ARGS__) \
                                : BY_TYPE(function, type, number, __VA_ARGS__))

SPECIALISED double get(bool is_double, const void *values, int64_t index)
{
    return is_double ? ((const double *)values)[index] : ((const float *)values)[index];
}

SPECIALISED void set(bool is_double, void *values, int64_t index, double value)
{
    if (is_double)
        ((double *)values)[index] = value;
    else
        ((float *)values)[index] = (float)value;
}

/* A row crosses more cubes than the processor can follow by itself. */
SPECIALISED void prefetch(bool is_double, const void *values, int64_t index)
{
    __builtin_prefetch((const char *)values + index * (is_double ? 8 : 4) + PREFETCH_BYTES, 0, 2);
}

static double largest(yoke_type type)
{
    return type == YOKE_FLOAT64 ? DBL_MAX : FLT_MAX;
}

/* Adding an offset of 0 would turn -0 into 0. */
SPECIALISED double unscaled(double value, struct scaling scaling)
{
    return value * scaling.scale - (0 - scaling.offset);
}

/* Equal values stay exactly as they are, however large or small. */
SPECIALISED double mean(double a, double b)
{
    return a == b ? a : a / 2 + b / 2;
}

SPECIALISED bool load(bool is_double, int64_t stride, const void *restrict field, int64_t count,
                      struct scaling scaling, double limit, double *restrict row)
{
    const double factor = 1 / scaling.scale;
    int64_t misfits = 0;
    for (int64_t i = 0; i < count; i++) {
        row[i] = (get(is_double, field, i * stride) - scaling.offset) * factor;
        misfits += fabs(row[i]) <= limit ? 0 : 1;
    }
    return misfits == 0;
}

VECTOR_CLONES bool row_load(struct strided field, int64_t count, struct scaling scaling, yoke_type model_type,
                            double *row)
{
    return SPECIALISE(load, field.type, field.stride, 1, 3, field.first, count, scaling, largest(model_type),
                      row);
}

SPECIALISED void store(bool is_double, int64_t stride, const double *restrict row, int64_t count,
                       struct scaling scaling, void *restrict field)
{
    for (int64_t i = 0; i < count; i++)
        set(is_double, field, i * stride, unscaled(row[i], scaling));
}

VECTOR_CLONES void row_store(const double *row, int64_t count, struct scaling scaling, struct strided field)
{
    SPECIALISE(store, field.type, field.stride, 1, 3, row, count, scaling, field.first);
}

SPECIALISED bool fit(bool is_double, const void *values, int64_t count, struct scaling scaling, double limit)
{
    int64_t misfits = 0;
    for (int64_t i = 0; i < count; i++)
        misfits += fabs(unscaled(get(is_double, values, i), scaling)) <= limit ? 0 : 1;
    return misfits == 0;
}

VECTOR_CLONES bool row_fits(struct strided values, int64_t count, struct scaling scaling,
                            yoke_type field_type)
{
    return BY_TYPE(fit, values.type, values.first, count, scaling, largest(field_type));
}

SPECIALISED void spread(bool is_double, int64_t edge, const double *restrict row, struct axis axis,
                        void *restrict cubes, int64_t stride)
{
    for (int64_t cube = 0; cube < axis.cubes; cube++) {
        const double *piece = row + axis.starts[cube];
        prefetch(is_double, cubes, cube * stride);
        for (int64_t i = 0; i < edge; i++)
            set(is_double, cubes, cube * stride + i, piece[i]);
    }
}

VECTOR_CLONES void row_spread(const double *row, const struct block *block, struct strided cubes)
{
    SPECIALISE(spread, cubes.type, block->edge, 8, 4, row, block->axes[0], cubes.first, cubes.stride);
}

/* Later cubes overwrite earlier ones, and the few cells that they share are mended afterwards. */
SPECIALISED void gather(bool is_double, int64_t edge, const void *restrict cubes, int64_t stride,
                        struct axis axis, double *restrict row)
{
    for (int64_t cube = 0; cube < axis.cubes; cube++) {
        double *piece = row + axis.starts[cube];
        prefetch(is_double, cubes, cube * stride);
        for (int64_t i = 0; i < edge; i++)
            piece[i] = get(is_double, cubes, cube * stride + i);
    }
    for (int64_t cube = 0; axis.cells % edge != 0 && cube + 1 < axis.cubes; cube++) {
        double *piece = row + axis.starts[cube];
        for (int64_t i = axis.starts[cube + 1] - axis.starts[cube]; i < edge; i++)
            piece[i] = mean(get(is_double, cubes, cube * stride + i), piece[i]);
    }
}

VECTOR_CLONES void row_gather(struct strided cubes, const struct block *block, double *row)
{
    SPECIALISE(gather, cubes.type, block->edge, 8, 4, cubes.first, cubes.stride, block->axes[0], row);
}

VECTOR_CLONES void row_average(double *row, const double *other, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        row[i] = mean(row[i], other[i]);
}
