/* Cuts a matrix product into tiles that fit the registers. */
#include "product.h"

#include <stdbool.h>

#define MAX_SUMS (VECTOR_REGISTERS * 3 / 4)
#define MAX_ROWS 12
#define MAX_SPACED_ROWS 10 /* each takes an address register */

/* How far the fetching of each upcoming range has come, and the bytes that it moves on at each term. Only the
 * widest tiles have the time and the registers for it. */
struct fetches {
    const char *next[UPCOMING_RANGES];
    int64_t step[UPCOMING_RANGES];
};

/* Tiles of one shape, one below another. */
struct strip {
    int64_t first_row, tiles, first_column;
    int64_t last_lanes; /* columns in the last vector */
    const float *b;
    float *c;
    struct fetches fetches;
};

INLINE int most_rows(bool adjacent_rows, int vectors)
{
    return smaller(MAX_SUMS / vectors, adjacent_rows ? MAX_ROWS : MAX_SPACED_ROWS);
}

INLINE void finish_tile(enum finish_kind kind, int rows, int vectors, const struct conv_product *p,
                        const struct strip *strip, vector sums[][MAX_PANEL_VECTORS], float *c)
{
    const struct finish finish = p->finish;
    const int64_t row_step = p->c_row_step, column = strip->first_column, last_lanes = strip->last_lanes;
    UNROLLED
    for (int i = 0; i < rows; i++, c += row_step) {
        UNROLLED
        for (int j = 0; j < vectors; j++) {
            const vector value = finished(kind, &finish, sums[i][j], c + j * LANES, column + j * LANES);
            store_up_to(c + j * LANES, value, j + 1 < vectors || kind == FINISH_ADD ? LANES : last_lanes);
        }
    }
}

INLINE void sum_tile(bool adjacent_rows, int rows, int vectors, const struct conv_product *p, const float *a,
                     struct strip *strip, vector sums[][MAX_PANEL_VECTORS])
{
    const float *b = strip->b;
    struct fetches fetches = strip->fetches;
    const int64_t row_step = adjacent_rows ? 1 : p->a_row_step, a_step = adjacent_rows ? p->a_step : 1;
    const int64_t b_step = p->b_step;
    UNROLLED
    for (int i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] = (vector){0};
    int64_t runs = p->runs;
    do {
        const float *factors = a, *terms = b, *end = a + p->depth * a_step;
        do {
            vector term[MAX_PANEL_VECTORS];
            UNROLLED
            for (int j = 0; j < vectors; j++)
                term[j] = load(terms + j * LANES);
            UNROLLED
            for (int i = 0; i < rows; i++) {
                const vector factor = broadcast(factors[i * row_step]);
                UNROLLED
                for (int j = 0; j < vectors; j++)
                    sums[i][j] += factor * term[j];
            }
            UNROLLED
            for (int i = 0; vectors == MAX_PANEL_VECTORS && i < UPCOMING_RANGES; i++) {
                __builtin_prefetch(fetches.next[i]);
                ADVANCE(fetches.next[i], fetches.step[i]);
            }
            factors += a_step;
            terms += b_step;
        } while (factors != end);
        a += p->a_run_step;
        b += p->b_run_step;
    } while (--runs);
    if (vectors == MAX_PANEL_VECTORS)
        strip->fetches = fetches;
}

INLINE void run_strip(bool adjacent_rows, int rows, int vectors, const struct conv_product *p,
                      struct strip *strip)
{
    if (vectors > MAX_PANEL_VECTORS || rows > most_rows(adjacent_rows, vectors))
        return;
    for (int64_t tile = 0, row = strip->first_row; tile < strip->tiles; tile++, row += rows) {
        vector sums[MAX_ROWS][MAX_PANEL_VECTORS];
        sum_tile(adjacent_rows, rows, vectors, p, p->a + row * p->a_row_step, strip, sums);
        float *c = strip->c + row * p->c_row_step;
        if (p->finish.kind == FINISH_STORE)
            finish_tile(FINISH_STORE, rows, vectors, p, strip, sums, c);
        else if (adjacent_rows)
            finish_tile(FINISH_ADD, rows, vectors, p, strip, sums, c);
        else if (p->finish.kind == FINISH_ACTIVATE)
            finish_tile(FINISH_ACTIVATE, rows, vectors, p, strip, sums, c);
        else
            finish_tile(FINISH_DERIVE, rows, vectors, p, strip, sums, c);
    }
}

/* A function for each shape, so that each has all the registers to itself. */
typedef void strip_function(const struct conv_product *p, struct strip *strip);

#define DEFINE_STRIPS(rows, vectors)                                                       \
    static void spaced_##rows##_##vectors(const struct conv_product *p, struct strip *s)   \
    {                                                                                      \
        run_strip(false, rows, vectors, p, s);                                             \
    }                                                                                      \
    static void adjacent_##rows##_##vectors(const struct conv_product *p, struct strip *s) \
    {                                                                                      \
        run_strip(true, rows, vectors, p, s);                                              \
    }
#define LIST_STRIPS(rows, vectors) \
    [(vectors)-1][(rows)-1] = {spaced_##rows##_##vectors, adjacent_##rows##_##vectors},
/* clang-format off */
#define EACH_HEIGHT(F, v) F(1, v) F(2, v) F(3, v) F(4, v) F(5, v) F(6, v) F(7, v) F(8, v) F(9, v) F(10, v) F(11, v) F(12, v)
#define EACH_SHAPE(F) EACH_HEIGHT(F, 1) EACH_HEIGHT(F, 2) EACH_HEIGHT(F, 3) EACH_HEIGHT(F, 4)
/* clang-format on */

EACH_SHAPE(DEFINE_STRIPS)
static strip_function *const strips[4][MAX_ROWS][2] = {EACH_SHAPE(LIST_STRIPS)};

INLINE struct fetches spread_fetches(bool adjacent_rows, const struct conv_product *p)
{
    const int64_t terms = divide_up(p->columns, MAX_PANEL_VECTORS * LANES) *
                          divide_up(p->rows, most_rows(adjacent_rows, MAX_PANEL_VECTORS)) * p->runs *
                          p->depth;
    struct fetches fetches;
    for (int i = 0; i < UPCOMING_RANGES; i++) {
        const struct upcoming range = p->upcoming[i];
        fetches.next[i] = (const char *)(range.first ? range.first : p->b);
        fetches.step[i] = divide_up(smaller(range.floats, terms * LINE_FLOATS) * sizeof(float), terms);
    }
    return fetches;
}

INLINE void fetch_at_once(struct upcoming range)
{
    for (int64_t i = 0; i < range.floats; i += LINE_FLOATS)
        __builtin_prefetch(range.first + i);
}

INLINE void run_product(bool adjacent_rows, const struct conv_product *p)
{
    const int64_t width = panel_width(p->columns);
    struct strip strip = {.b = p->b, .c = p->c};
    if (width == MAX_PANEL_VECTORS * LANES)
        strip.fetches = spread_fetches(adjacent_rows, p);
    else /* narrow weights stay in the cache */
        fetch_at_once(p->upcoming[UPCOMING_RANGES - 1]);
    for (; strip.first_column < p->columns; strip.first_column += width) {
        const int64_t columns = smaller(width, p->columns - strip.first_column);
        const int vectors = divide_up(columns, LANES);
        const int64_t tiles = divide_up(p->rows, most_rows(adjacent_rows, vectors));
        const int64_t rows = p->rows / tiles, taller = p->rows % tiles;
        strip.last_lanes = columns - (vectors - 1) * LANES;
        strip.first_row = 0;
        strip.tiles = tiles - taller;
        strips[vectors - 1][rows - 1][adjacent_rows](p, &strip);
        if (taller) {
            strip.first_row = strip.tiles * rows;
            strip.tiles = taller;
            strips[vectors - 1][rows][adjacent_rows](p, &strip);
        }
        strip.b += p->b_panel_step;
        strip.c += p->c_panel_step;
    }
}

void conv_multiply(const struct conv_product *product)
{
    run_product(false, product);
}

void conv_correlate(const struct conv_product *product)
{
    run_product(true, product);
}
