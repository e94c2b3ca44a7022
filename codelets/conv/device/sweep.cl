/* The kernel of one struct sweep, whose fields are defined in capitals, as are FORWARD and ACTIVATION.
 * A thread computes ROWS pixels of a column in CHANNELS channels, and its neighbours the next columns. */

#define PHASES (OUT_STEP * OUT_STEP)
#define VARIANTS ((OUTPUTS + CHANNELS - 1) / CHANNELS * PHASES)
#define PHASE_WIDTH ((OUT_WIDTH + OUT_STEP - 1) / OUT_STEP)
#define BANDS ((OUT_HEIGHT + OUT_STEP * ROWS - 1) / (OUT_STEP * ROWS))
#define SPAN ((ROWS - 1) * IN_STEP + TAPS)
#define ORIGIN(phase) (TRANSPOSED ? ((phase) + PADDING) / OUT_STEP - (TAPS - 1) : -PADDING)

#define INPUT_WEIGHTS (TAPS * TAPS * CHANNELS)
/* The inputs whose weights the group holds at a time. */
#define STAGED (INPUTS * INPUT_WEIGHTS <= 4096 ? INPUTS : 4096 / INPUT_WEIGHTS)
#if TAPS <= 4 && defined(__CUDACC__)
#define UNROLL_INPUTS _Pragma("unroll 2")
#else
#define UNROLL_INPUTS _Pragma("unroll 1")
#endif

/* Whether start + tap lies in 0 .. length - 1. For most taps the compiler knows, from the last thread's
 * place. */
DEVICE_FUNCTION bool is_inside(int start, int tap, int last_place, int length)
{
    return (ORIGIN(0) + tap >= 0 || start + tap >= 0) &&
           (last_place * IN_STEP + ORIGIN(OUT_STEP - 1) + tap < length || start + tap < length);
}

/* Leaves the zeros that stand for the padding. */
DEVICE_FUNCTION void load_column(GLOBAL const float *in, int top, int left, int kx, float *column)
{
    UNROLL
    for (int r = 0; r < SPAN; r++)
        if (is_inside(left, kx, PHASE_WIDTH - 1, IN_WIDTH) & is_inside(top, r, (BANDS - 1) * ROWS, IN_HEIGHT))
            column[r] = in[r * IN_WIDTH + kx];
}

DEVICE_FUNCTION void add_column(const float *column, SHARED_POINTER const float *weights,
                                float sums[ROWS][CHANNELS])
{
    UNROLL
    for (int k = 0; k < TAPS * CHANNELS; k++) {
        UNROLL
        for (int r = 0; r < ROWS; r++)
            sums[r][k % CHANNELS] += column[r * IN_STEP + k / CHANNELS] * weights[k];
    }
}

/* `extra` holds the biases going forward. Going back, it holds the outputs of the layer below. */
KERNEL sweep(GLOBAL const float *RESTRICT in, GLOBAL const float *RESTRICT packed,
             GLOBAL const float *RESTRICT extra, GLOBAL float *RESTRICT out, struct tile_arguments a)
{
    SHARED_FLOATS(weights, STAGED * INPUT_WEIGHTS);
    const unsigned variant = (unsigned)GROUP % VARIANTS,
                   item = (unsigned)GROUP / VARIANTS * GROUP_SIZE + THREAD;
    const int x = item % PHASE_WIDTH, y = item / PHASE_WIDTH % BANDS * ROWS;
    const long sample = item / (PHASE_WIDTH * BANDS);
    const int first = variant / PHASES * CHANNELS, phase_y = variant % PHASES / OUT_STEP;
    const int phase_x = variant % OUT_STEP;
    const bool is_live = sample < a.samples && x * OUT_STEP + phase_x < OUT_WIDTH;
    const int left = x * IN_STEP + ORIGIN(phase_x), top = y * IN_STEP + ORIGIN(phase_y);
    in += a.offsets[0] + (is_live ? sample : 0) * (INPUTS * IN_HEIGHT * IN_WIDTH) + top * IN_WIDTH + left;
    packed += a.offsets[1] + variant * (long)(INPUTS * INPUT_WEIGHTS);

    /* Once a column has been used, the next input's is asked for, so that it arrives in time. */
    float sums[ROWS][CHANNELS] = {{0}}, window[TAPS][SPAN] = {{0}};
    UNROLL
    for (int kx = 0; kx < TAPS; kx++)
        load_column(in, top, left, kx, window[kx]);
    for (int done = 0; done < INPUTS; done += STAGED) {
        const int count = INPUTS - done < STAGED ? INPUTS - done : STAGED;
        BARRIER();
        UNROLL
        for (int i = 0; i < STAGED * INPUT_WEIGHTS; i += GROUP_SIZE)
            if (i + THREAD < count * INPUT_WEIGHTS)
                weights[i + THREAD] = packed[done * INPUT_WEIGHTS + i + THREAD];
        BARRIER();
        UNROLL_INPUTS
        for (int input = 0; input < count; input++) {
            in += done + input + 1 < INPUTS ? IN_HEIGHT * IN_WIDTH : 0;
            UNROLL
            for (int kx = 0; kx < TAPS; kx++) {
                add_column(window[kx], weights + input * INPUT_WEIGHTS + kx * TAPS * CHANNELS, sums);
                load_column(in, top, left, kx, window[kx]);
            }
        }
    }
    if (!is_live)
        return;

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
