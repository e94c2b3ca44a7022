/* The convolution kernels that are the same for every stack. They follow arguments.h and activations.cl. */

#define SAMPLE (GROUP / SAMPLE_GROUPS)
#define FOR_MY_ELEMENTS(i) \
    for (long i = GROUP % SAMPLE_GROUPS * GROUP_SIZE + THREAD; i < a.floats; i += SAMPLE_GROUPS * GROUP_SIZE)

DEVICE_FUNCTION float packed_weight(GLOBAL const float *weights, struct sweep s, long place)
{
    const int row = place / s.channels % s.taps, column = place / (s.channels * s.taps) % s.taps;
    const int rest = place / (s.channels * s.taps * s.taps), variant = rest / s.inputs,
              input = rest % s.inputs;
    const int phase = variant % (s.out_step * s.out_step);
    const int output = variant / (s.out_step * s.out_step) * s.channels + (int)(place % s.channels);
    const int ky =
        s.transposed ? (phase / s.out_step + s.padding) % s.out_step + (s.taps - 1 - row) * s.out_step : row;
    const int kx = s.transposed
                       ? (phase % s.out_step + s.padding) % s.out_step + (s.taps - 1 - column) * s.out_step
                       : column;
    const long pair = s.transposed ? input * s.outputs + output : output * s.inputs + input;
    return output < s.outputs && ky < s.size && kx < s.size ? weights[(pair * s.size + ky) * s.size + kx] : 0;
}

/* `parts` is the number of sweeps. */
KERNEL pack(GLOBAL const float *parameters, GLOBAL float *packed, GLOBAL const struct sweep *sweeps,
            struct count_arguments a)
{
    const long i = GROUP * GROUP_SIZE + THREAD;
    if (i >= a.count)
        return;
    int low = 0;
    for (int high = (int)a.parts - 1; low < high;) {
        const int middle = (low + high + 1) / 2;
        if (sweeps[middle].first_packed <= i)
            low = middle;
        else
            high = middle - 1;
    }
    const struct sweep s = sweeps[low];
    const long bias = i - s.first_bias;
    parameters += a.offsets[0] + s.first_parameter;
    packed[a.offsets[1] + i] = bias < 0 ? packed_weight(parameters, s, i - s.first_packed)
                               : low % 2 == 0 && bias < s.outputs
                                   ? parameters[(long)s.inputs * s.outputs * s.size * s.size + bias]
                                   : 0;
}

KERNEL pick(GLOBAL const float *RESTRICT from, GLOBAL float *RESTRICT to, struct sample_arguments a)
{
    from += a.offsets[0] + a.picks[SAMPLE] * a.floats;
    to += a.offsets[1] + SAMPLE * a.floats;
    FOR_MY_ELEMENTS (i)
        to[i] = from[i];
}

/* With `squares`, `given` holds the targets; without, the gradient at the outputs. `delta` is optional. */
KERNEL start_backward(GLOBAL const float *RESTRICT given, GLOBAL float *RESTRICT delta,
                      GLOBAL const float *RESTRICT outputs, GLOBAL float *RESTRICT squares,
                      struct sample_arguments a)
{
    SHARED float terms[GROUP_SIZE];
    given += a.offsets[0] + a.picks[SAMPLE] * a.floats;
    outputs += a.offsets[2] + SAMPLE * a.floats;
    float square = 0;
    FOR_MY_ELEMENTS (i) {
        const float error = squares ? outputs[i] - given[i] : given[i];
        square += error * error;
        if (delta)
            delta[a.offsets[1] + SAMPLE * a.floats + i] =
                a.scale * error * derivative((int)a.activation, a.slope, outputs[i]);
    }
    terms[THREAD] = square;
    BARRIER();
    if (squares && THREAD == 0) {
        for (int i = 1; i < GROUP_SIZE; i++)
            square += terms[i];
        squares[a.offsets[3] + GROUP] = square;
    }
}

/* The biases' gradient: a team adds up one split of one channel's pixels. */
KERNEL add_planes(GLOBAL const float *RESTRICT delta, GLOBAL float *RESTRICT parts, struct plane_arguments a)
{
    SHARED float terms[GROUP_SIZE];
    const unsigned team = (unsigned)GROUP * TEAMS + THREAD / TEAM_SIZE, lane = THREAD % TEAM_SIZE;
    const unsigned channel = team / (unsigned)a.splits, split = team % (unsigned)a.splits,
                   pixels = (unsigned)a.pixels;
    const unsigned all = (unsigned)a.samples * pixels, share = (all - 1) / (unsigned)a.splits + 1;
    const unsigned end = channel < a.channels ? min(all, (split + 1) * share) : 0;
    float sums[8] = {0};
    for (unsigned at = split * share; at < end;) {
        GLOBAL const float *run =
            delta + a.offsets[0] + (at / pixels * a.channels + channel) * pixels + at % pixels;
        const unsigned count = min(end - at, pixels - at % pixels);
        for (unsigned i = lane; i < count; i += 8 * TEAM_SIZE) {
            UNROLL
            for (int k = 0; k < 8; k++)
                sums[k] += i + k * TEAM_SIZE < count ? run[i + k * TEAM_SIZE] : 0;
        }
        at += count;
    }
    float sum = sums[0] + sums[1] + (sums[2] + sums[3]) + (sums[4] + sums[5] + (sums[6] + sums[7]));
    terms[THREAD] = sum;
    BARRIER();
    if (lane == 0 && channel < a.channels) {
        for (int i = 1; i < TEAM_SIZE; i++)
            sum += terms[THREAD + i];
        parts[a.offsets[1] + split * a.part_floats + channel] = sum;
    }
}

/* total[i] = the sum of parts[p][i]. A group takes PART_COLUMNS values of i. */
KERNEL add_parts(GLOBAL const float *RESTRICT parts, GLOBAL float *RESTRICT total, struct count_arguments a)
{
    SHARED float terms[GROUP_SIZE];
    const int columns = PART_COLUMNS(a.count, a.parts), depth = GROUP_SIZE / columns;
    const long i = GROUP * columns + THREAD % columns;
    float sum = 0;
    for (long p = THREAD / columns; i < a.count && p < a.parts; p += 8 * depth) {
        UNROLL
        for (int k = 0; k < 8; k++)
            sum += p + k * depth < a.parts ? parts[a.offsets[0] + (p + k * depth) * a.count + i] : 0;
    }
    terms[THREAD] = sum;
    BARRIER();
    if (THREAD < columns && i < a.count) {
        for (int k = 1; k < depth; k++)
            sum += terms[k * columns + THREAD];
        total[a.offsets[1] + i] = sum;
    }
}
