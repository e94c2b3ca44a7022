/* The convolution kernels' arguments and constants. C, OpenCL C and CUDA all read this. */
#ifndef YOKE_CODELETS_CONV_DEVICE_ARGUMENTS_H
#define YOKE_CODELETS_CONV_DEVICE_ARGUMENTS_H

#define CONV_GROUP_SIZE 128
/* So many threads read neighbouring pixels. A group is several such teams. */
#define TEAM_SIZE 32
#define TEAMS (CONV_GROUP_SIZE / TEAM_SIZE)
/* For loads of four floats, which the compiler also uses for the last few. */
#define SHARED_FLOATS(name, count) SHARED float name[((count) + 3) / 4 * 4] __attribute__((aligned(16)))
#define MAX_PICKS 64
/* The groups that share a sample in the element-wise kernels. */
#define SAMPLE_GROUPS 16
/* The more parts a sum has, the more threads share it. */
#define PART_COLUMNS(count, parts) ((count) == 1 ? 1 : (parts) > 32 ? 8 : (parts) > 4 ? 32 : CONV_GROUP_SIZE)

/* Offsets are in floats, and follow the order of the kernel's buffers. */
struct tile_arguments {
    long offsets[4];
    long samples, splits, part_floats;
    float slope;
};

struct sample_arguments {
    long offsets[4];
    long floats, activation;
    float slope, scale;
    int picks[MAX_PICKS];
};

struct plane_arguments {
    long offsets[2];
    long samples, channels, pixels, splits, part_floats;
};

struct count_arguments {
    long offsets[3];
    long count, parts;
};

/* A layer's forward pass, or the gradient at its inputs. A convolution gathers a window of inputs for each
 * output. Its transpose does too, for each of stride x stride phases of the outputs, with a smaller window.
 * The packed weights are [tile][phase][input][column][row][channel of the tile], and then the biases. */
struct sweep {
    long first_packed, first_bias, first_parameter;
    int inputs, outputs, in_height, in_width, out_height, out_width;
    int size, padding, transposed;
    int taps, in_step, out_step;
    int rows, channels; /* of a thread's tile */
};

#endif
