/* The kernel of one struct sweep, whose fields are defined in capitals, as are FORWARD and ACTIVATION.
 * A thread computes ROWS pixels of a column in CHANNELS channels, and its neighbours the next columns. */

#define PHASES (OUT_STEP * OUT_STEP)
#define VARIANTS ((OUTPUTS + CHANNELS - 1) / CHANNELS * PHASES)
#define PHASE_WIDTH ((OUT_WIDTH + OUT_STEP - 1) / OUT_STEP)
#define BANDS ((OUT_HEIGHT + OUT_STEP * ROWS - 1) / (OUT_STEP * ROWS))
#define SPAN ((ROWS - 1) * IN_STEP + TAPS)
#define ORIGIN(phase) (TRANSPOSED ? ((phase) + PADDING) / OUT_STEP - (TAPS - 1) : -PADDING)

#if TAPS <= 5
#define UNROLL_COLUMNS UNROLL
#else
#define UNROLL_COLUMNS _Pragma("unroll 1")
#endif
#ifndef UNROLL_INPUTS
#define UNROLL_INPUTS _Pragma("unroll 1")
#endif

DEVICE_FUNCTION void load_channels(GLOBAL const float *from, float *values)
{
#if CHANNELS % 4 == 0
    UNROLL
    for (int c = 0; c < CHANNELS; c += 4) {
        const float4 four = *(GLOBAL const float4 *)(from + c);
        values[c] = four.x, values[c + 1] = four.y, values[c + 2] = four.z, values[c + 3] = four.w;
    }
#else
    UNROLL
    for (int c = 0; c < CHANNELS; c++)
        values[c] = from[c];
#endif
}

/* `extra` holds the biases going forward. Going back, it holds the outputs of the layer below. */
KERNEL sweep(GLOBAL const float *RESTRICT in, GLOBAL const float *RESTRICT packed,
             GLOBAL const float *RESTRICT extra, GLOBAL float *RESTRICT out, struct tile_arguments a)
{
    const unsigned variant = (unsigned)GROUP % VARIANTS,
                   item = (unsigned)GROUP / VARIANTS * GROUP_SIZE + THREAD;
    const int x = item % PHASE_WIDTH, y = item / PHASE_WIDTH % BANDS * ROWS;
    const long sample = item / (PHASE_WIDTH * BANDS);
    const int first = variant / PHASES * CHANNELS, phase_y = variant % PHASES / OUT_STEP;
    const int phase_x = variant % OUT_STEP;
    const int left = x * IN_STEP + ORIGIN(phase_x), top = y * IN_STEP + ORIGIN(phase_y);
    if (sample >= a.samples || x * OUT_STEP + phase_x >= OUT_WIDTH)
        return;
    in += a.offsets[0] + sample * (INPUTS * IN_HEIGHT * IN_WIDTH) + top * IN_WIDTH + left;
    packed += a.offsets[1] + variant * (long)(INPUTS * TAPS * TAPS * CHANNELS);

    float sums[ROWS][CHANNELS] = {{0}};
    UNROLL_INPUTS
    for (int input = 0; input < INPUTS; input++, in += IN_HEIGHT * IN_WIDTH) {
        UNROLL_COLUMNS
        for (int kx = 0; kx < TAPS; kx++) {
            float column[SPAN], weights[CHANNELS];
            UNROLL
            for (int r = 0; r < SPAN; r++)
                column[r] = (unsigned)(left + kx) < IN_WIDTH && (unsigned)(top + r) < IN_HEIGHT
                                ? in[r * IN_WIDTH + kx]
                                : 0;
            UNROLL
            for (int ky = 0; ky < TAPS; ky++, packed += CHANNELS) {
                load_channels(packed, weights);
                UNROLL
                for (int r = 0; r < ROWS; r++) {
                    UNROLL
                    for (int c = 0; c < CHANNELS; c++)
                        sums[r][c] += column[r * IN_STEP + ky] * weights[c];
                }
            }
        }
    }

    const int out_y = y * OUT_STEP + phase_y;
    const long start = ((sample * OUTPUTS + first) * OUT_HEIGHT + out_y) * OUT_WIDTH + x * OUT_STEP + phase_x;
    out += a.offsets[3] + start;
    extra += a.offsets[2] + (FORWARD ? first : start);
    UNROLL
    for (int c = 0; c < CHANNELS; c++) {
        UNROLL
        for (int r = 0; r < ROWS; r++) {
            const int at = (c * OUT_HEIGHT + r * OUT_STEP) * OUT_WIDTH;
            if ((OUTPUTS % CHANNELS == 0 || first + c < OUTPUTS) &&
                (OUT_HEIGHT % (ROWS * OUT_STEP) == 0 || out_y + r * OUT_STEP < OUT_HEIGHT))
                out[at] = FORWARD      ? activate(ACTIVATION, a.slope, sums[r][c] + extra[c])
                          : ACTIVATION ? sums[r][c] * derivative(ACTIVATION, a.slope, extra[at])
                                       : sums[r][c];
        }
    }
}
