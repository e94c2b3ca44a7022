/* The kernel of one layer's gradient. A weight's is the sum over all pixels of small[y][x] times
 * large[y STEP + ky - PADDING][x STEP + kx - PADDING]; the small side is a convolution's outputs, or its
 * transpose's inputs. It follows definitions of the sizes, and of ROWS, CHANNELS and COLUMNS.
 *
 * A team sums a tile of CHANNELS small channels, one large one and COLUMNS of the kernel's, over one split of
 * the pixels. The teams of a group read the same pixels. Each split leaves one part of the gradient. */

#define WEIGHTS ((long)SMALL_CHANNELS * LARGE_CHANNELS * SIZE * SIZE)
#define TILES ((SMALL_CHANNELS + CHANNELS - 1) / CHANNELS * LARGE_CHANNELS * (SIZE / COLUMNS))
#define TILE_GROUPS ((TILES + TEAMS - 1) / TEAMS)
#define TILE_SUMS (CHANNELS * COLUMNS * SIZE)
#define BANDS ((SMALL_HEIGHT + ROWS - 1) / ROWS)
#define SPAN ((ROWS - 1) * STEP + SIZE)
#define BIASES (TRANSPOSED ? LARGE_CHANNELS : SMALL_CHANNELS)
#define BIAS_PIXELS (TRANSPOSED ? LARGE_HEIGHT * LARGE_WIDTH : SMALL_HEIGHT * SMALL_WIDTH)

struct tile {
    int first_small, large, first_column;
};

DEVICE_FUNCTION void add_band(GLOBAL const float *small, GLOBAL const float *large, struct tile tile,
                              unsigned item, float *sums)
{
    const int x = item % SMALL_WIDTH, y = item / SMALL_WIDTH % BANDS * ROWS;
    const long sample = item / (SMALL_WIDTH * BANDS);
    const int left = x * STEP - PADDING + tile.first_column, top = y * STEP - PADDING;
    small += ((sample * SMALL_CHANNELS + tile.first_small) * SMALL_HEIGHT + y) * SMALL_WIDTH + x;
    large += ((sample * LARGE_CHANNELS + tile.large) * LARGE_HEIGHT + top) * LARGE_WIDTH + left;
    float window[SPAN][COLUMNS];
    UNROLL
    for (int r = 0; r < SPAN; r++) {
        UNROLL
        for (int kx = 0; kx < COLUMNS; kx++)
            window[r][kx] = (unsigned)(left + kx) < LARGE_WIDTH && (unsigned)(top + r) < LARGE_HEIGHT
                                ? large[r * LARGE_WIDTH + kx]
                                : 0;
    }
    UNROLL
    for (int r = 0; r < ROWS; r++) {
        UNROLL
        for (int c = 0; c < CHANNELS; c++) {
            const bool exists = (SMALL_CHANNELS % CHANNELS == 0 || tile.first_small + c < SMALL_CHANNELS) &&
                                (SMALL_HEIGHT % ROWS == 0 || y + r < SMALL_HEIGHT);
            const float value = exists ? small[(c * SMALL_HEIGHT + r) * SMALL_WIDTH] : 0;
            UNROLL
            for (int k = 0; k < SIZE * COLUMNS; k++)
                sums[c * SIZE * COLUMNS + k] += value * window[r * STEP + k / COLUMNS][k % COLUMNS];
        }
    }
}

DEVICE_FUNCTION float sum_for_bias(GLOBAL const float *delta, int channel, long first, long end)
{
    float sums[4] = {0};
    for (long i = first + THREAD % TEAM_SIZE; i < end; i += 4 * TEAM_SIZE) {
        UNROLL
        for (int k = 0; k < 4; k++) {
            const unsigned at = i + k * TEAM_SIZE;
            if (at < end)
                sums[k] +=
                    delta[((long)(at / BIAS_PIXELS) * BIASES + channel) * BIAS_PIXELS + at % BIAS_PIXELS];
        }
    }
    return sums[0] + sums[1] + (sums[2] + sums[3]);
}

/* In each split, the first groups take a bias each, and the rest the tiles. */
KERNEL weights(GLOBAL const float *RESTRICT small, GLOBAL const float *RESTRICT large,
               GLOBAL float *RESTRICT parts, struct tile_arguments a)
{
    SHARED float terms[TEAM_SIZE][GROUP_SIZE + 1];
    const int team = THREAD / TEAM_SIZE, lane = THREAD % TEAM_SIZE;
    const int job = (unsigned)GROUP % (BIASES + TILE_GROUPS),
              split = (unsigned)GROUP / (BIASES + TILE_GROUPS);
    const int index = (job - BIASES) * TEAMS + team;
    const bool has_tile = job >= BIASES && index < TILES;
    const struct tile tile = {index / (LARGE_CHANNELS * (SIZE / COLUMNS)) * CHANNELS,
                              index / (SIZE / COLUMNS) % LARGE_CHANNELS, index % (SIZE / COLUMNS) * COLUMNS};
    small += a.offsets[0];
    large += a.offsets[1];
    parts += a.offsets[2] + split * (WEIGHTS + BIASES);

    float sums[TILE_SUMS] = {0};
    if (job < BIASES) {
        const long share = (a.samples * BIAS_PIXELS - 1) / (a.splits * TEAMS) + 1;
        const long first = (split * TEAMS + team) * share, left = a.samples * BIAS_PIXELS - first;
        sums[0] = sum_for_bias(TRANSPOSED ? large : small, job, first, first + (left < share ? left : share));
    } else if (has_tile) {
        const unsigned items = a.samples * (SMALL_WIDTH * BANDS), step = a.splits * TEAM_SIZE;
        for (unsigned item = split * TEAM_SIZE + lane; item < items; item += step)
            add_band(small, large, tile, item, sums);
    }

    /* Lane i adds up the team's sums number first + i. */
    UNROLL
    for (int first = 0; first < TILE_SUMS; first += TEAM_SIZE) {
        UNROLL
        for (int i = 0; i < TEAM_SIZE; i++)
            if (first + i < TILE_SUMS)
                terms[i][THREAD] = sums[first + i];
        BARRIER();
        const int k = first + lane, channel = tile.first_small + k / (SIZE * COLUMNS);
        float total = 0;
        if (has_tile && k < TILE_SUMS && channel < SMALL_CHANNELS) {
            for (int i = 0; i < TEAM_SIZE; i++)
                total += terms[lane][team * TEAM_SIZE + i];
            parts[(((long)channel * LARGE_CHANNELS + tile.large) * SIZE + k / COLUMNS % SIZE) * SIZE +
                  tile.first_column + k % COLUMNS] = total;
        } else if (first == 0 && job < BIASES && THREAD == 0) {
            for (int i = 0; i < GROUP_SIZE; i++)
                total += terms[0][i];
            parts[WEIGHTS + job] = total;
        }
        BARRIER();
    }
}
