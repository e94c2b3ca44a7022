/* The kernel of the gradient of one layer's weights. A weight's is the sum over all pixels of small[y][x]
 * times large[y STEP + ky - PADDING][x STEP + kx - PADDING]; the small side is a convolution's outputs, or
 * its transpose's inputs. It follows definitions of the sizes, and of struct weights_plan's fields in
 * capitals.
 *
 * A group sums a block of the weights over one split of the patches, and leaves one part of the gradient. */

#define TILE_SUMS (CHANNELS * KERNEL_ROWS * SIZE)
#define MEMBERS (SMALL_TILES * BLOCK_LARGE * (SIZE / KERNEL_ROWS))
#define BLOCK_SMALL (SMALL_TILES * CHANNELS)
#define LARGE_BLOCKS ((LARGE_CHANNELS + BLOCK_LARGE - 1) / BLOCK_LARGE)
#define BLOCKS ((SMALL_CHANNELS + BLOCK_SMALL - 1) / BLOCK_SMALL * LARGE_BLOCKS)
#define PATCHES_ACROSS ((SMALL_WIDTH + PATCH_COLUMNS - 1) / PATCH_COLUMNS)
#define PATCHES_DOWN ((SMALL_HEIGHT + PATCH_ROWS - 1) / PATCH_ROWS)
#define WINDOW_COLUMNS ((PATCH_COLUMNS - 1) * STEP + SIZE)
#define WINDOW_ROWS ((PATCH_ROWS - 1) * STEP + SIZE)

/* In shared memory the small patch is [pixel][channel], and the large one [channel][pixel]. The strides keep
 * neighbouring threads in different banks. */
#define PIXEL_STRIDE (CHANNELS % 4 == 0 ? BLOCK_SMALL | 4 : BLOCK_SMALL | 1)
#define PLANE_STRIDE (WINDOW_ROWS * WINDOW_COLUMNS | 1)
#define SMALL_FLOATS (PATCH_ROWS * PATCH_COLUMNS * PIXEL_STRIDE)
#define PATCH_FLOATS (SMALL_FLOATS + BLOCK_LARGE * PLANE_STRIDE)
#define LOADS_IN_FLIGHT 32
#define TERM_FLOATS (TEAM_SIZE * (GROUP_SIZE + 1))

/* All of these are constants. */
struct side {
    int channels, height, width;
    int block, rows, columns, channel_stride, pixel_stride;
};

/* Zeros stand for whatever lies outside the tensor. */
DEVICE_FUNCTION void load_patch(GLOBAL const float *from, SHARED_POINTER float *to, struct side s,
                                long sample, int first_channel, int top, int left)
{
    const int pixels = s.rows * s.columns, ways = pixels < GROUP_SIZE ? GROUP_SIZE / pixels : 1;
    const int way = ways > 1 ? THREAD / pixels : 0;
    from += ((sample * s.channels + first_channel + way) * s.height + top) * s.width + left;
    UNROLL
    for (int first = 0; first < pixels; first += GROUP_SIZE) {
        const int pixel = ways > 1 ? THREAD % pixels : first + THREAD, y = pixel / s.columns,
                  x = pixel % s.columns;
        const bool is_mine = pixel < pixels && way < ways;
        const bool inside =
            is_mine && (unsigned)(top + y) < (unsigned)s.height && (unsigned)(left + x) < (unsigned)s.width;
        GLOBAL const float *source = from + y * s.width + x;
        UNROLL
        for (int batch = 0; batch < s.block; batch += LOADS_IN_FLIGHT * ways) {
            float values[LOADS_IN_FLIGHT];
            UNROLL
            for (int i = 0, c = batch; i < LOADS_IN_FLIGHT; i++, c += ways) {
                const bool exists = c < s.block && (c + ways <= s.block || c + way < s.block) && inside &&
                                    (s.channels % s.block == 0 || first_channel + c + way < s.channels);
                values[i] = exists ? source[c * s.height * s.width] : 0;
            }
            if (is_mine) {
                UNROLL
                for (int i = 0, c = batch; i < LOADS_IN_FLIGHT; i++, c += ways)
                    if (c < s.block && (c + ways <= s.block || c + way < s.block))
                        to[(c + way) * s.channel_stride + pixel * s.pixel_stride] = values[i];
            }
        }
    }
}

/* One row of the patch. Within a run the compiler keeps the window in registers. */
DEVICE_FUNCTION void add_row(SHARED_POINTER const float *small, SHARED_POINTER const float *large,
                             float *sums)
{
    _Pragma("unroll 1") for (int run = 0; run < PATCH_COLUMNS; run += RUN)
    {
        UNROLL
        for (int x = 0; x < RUN; x++) {
            UNROLL
            for (int k = 0; k < TILE_SUMS; k++)
                sums[k] += small[x * PIXEL_STRIDE + k / (KERNEL_ROWS * SIZE)] *
                           large[k / SIZE % KERNEL_ROWS * WINDOW_COLUMNS + x * STEP + k % SIZE];
        }
        small += RUN * PIXEL_STRIDE;
        large += RUN * STEP;
    }
}

/* Where a thread's tile starts in its group's block. */
struct tile {
    int small, large, ky;
};

DEVICE_FUNCTION struct tile tile_of(int member)
{
    const struct tile tile = {member / BLOCK_LARGE % SMALL_TILES * CHANNELS, member % BLOCK_LARGE,
                              member / (BLOCK_LARGE * SMALL_TILES) * KERNEL_ROWS};
    return tile;
}

KERNEL weights(GLOBAL const float *RESTRICT small, GLOBAL const float *RESTRICT large,
               GLOBAL float *RESTRICT parts, struct tile_arguments a)
{
    SHARED_FLOATS(shared, PATCH_FLOATS > TERM_FLOATS ? PATCH_FLOATS : TERM_FLOATS);
    const struct side small_side = {SMALL_CHANNELS, SMALL_HEIGHT,  SMALL_WIDTH, BLOCK_SMALL,
                                    PATCH_ROWS,     PATCH_COLUMNS, 1,           PIXEL_STRIDE};
    const struct side large_side = {LARGE_CHANNELS, LARGE_HEIGHT,   LARGE_WIDTH,  BLOCK_LARGE,
                                    WINDOW_ROWS,    WINDOW_COLUMNS, PLANE_STRIDE, 1};
    const unsigned block = (unsigned)GROUP % BLOCKS, split = (unsigned)GROUP / BLOCKS;
    const int first_small = block / LARGE_BLOCKS * BLOCK_SMALL,
              first_large = block % LARGE_BLOCKS * BLOCK_LARGE;
    const int row = THREAD / MEMBERS;
    const struct tile mine = tile_of(THREAD % MEMBERS);

    float sums[TILE_SUMS] = {0};
    for (unsigned patch = split; patch < a.samples * (PATCHES_DOWN * PATCHES_ACROSS);
         patch += (unsigned)a.splits) {
        const int x = patch % PATCHES_ACROSS * PATCH_COLUMNS,
                  y = patch / PATCHES_ACROSS % PATCHES_DOWN * PATCH_ROWS;
        const long sample = patch / (PATCHES_DOWN * PATCHES_ACROSS);
        load_patch(small + a.offsets[0], shared, small_side, sample, first_small, y, x);
        load_patch(large + a.offsets[1], shared + SMALL_FLOATS, large_side, sample, first_large,
                   y * STEP - PADDING, x * STEP - PADDING);
        BARRIER();
        if (row < PATCH_ROWS)
            add_row(shared + row * PATCH_COLUMNS * PIXEL_STRIDE + mine.small,
                    shared + SMALL_FLOATS + mine.large * PLANE_STRIDE +
                        (row * STEP + mine.ky) * WINDOW_COLUMNS,
                    sums);
        BARRIER();
    }

    /* The rows' sums are added up, TEAM_SIZE of each tile at a time. */
    parts += a.offsets[2] + split * a.part_floats;
    UNROLL
    for (int first = 0; first < TILE_SUMS; first += TEAM_SIZE) {
        UNROLL
        for (int i = 0; i < TEAM_SIZE; i++)
            if (first + i < TILE_SUMS)
                shared[i * (GROUP_SIZE + 1) + THREAD] = sums[first + i];
        BARRIER();
        const int lane = THREAD % TEAM_SIZE, k = first + lane;
        for (int member = THREAD / TEAM_SIZE; member < MEMBERS && k < TILE_SUMS; member += TEAMS) {
            const struct tile tile = tile_of(member);
            const int small_channel = first_small + tile.small + k / (KERNEL_ROWS * SIZE),
                      large_channel = first_large + tile.large;
            float total = 0;
            for (int r = 0; r < PATCH_ROWS; r++)
                total += shared[lane * (GROUP_SIZE + 1) + r * MEMBERS + member];
            if (small_channel < SMALL_CHANNELS && large_channel < LARGE_CHANNELS)
                parts[((small_channel * LARGE_CHANNELS + large_channel) * SIZE + tile.ky) * SIZE +
                      k % (KERNEL_ROWS * SIZE)] = total;
        }
        BARRIER();
    }
}
