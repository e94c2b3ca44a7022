/* One step of each optimiser on one parameter, as PyTorch takes it. C, OpenCL C and CUDA all read this. */
#ifndef YOKE_CODELETS_CONV_UPDATE_H
#define YOKE_CODELETS_CONV_UPDATE_H

#if defined(__OPENCL_VERSION__) || defined(__CUDACC__)
#define UPDATE_FUNCTION DEVICE_FUNCTION
#define SQUARE_ROOT sqrt
#else
#define UPDATE_FUNCTION static inline
#define SQUARE_ROOT __builtin_sqrtf
#endif

/* The four optimisers are one formula, with moments m and v that start at zero:
 *
 *     m = first_decay m + first_gain g,   v = second_decay v + second_gain g^2,
 *     p -= rate m / (root_scale sqrt(v) + epsilon)
 *
 * SGD has second_gain = 0 and epsilon = 1. Adam's bias corrections go into rate and root_scale. */
struct update {
    float first_decay, first_gain, second_decay, second_gain, rate, root_scale, epsilon;
};

struct parameter {
    float value, first_moment, second_moment;
};

UPDATE_FUNCTION struct parameter update_parameter(struct update update, struct parameter p, float gradient)
{
    p.first_moment = update.first_decay * p.first_moment + update.first_gain * gradient;
    p.second_moment = update.second_decay * p.second_moment + update.second_gain * gradient * gradient;
    p.value -=
        update.rate * p.first_moment / (update.root_scale * SQUARE_ROOT(p.second_moment) + update.epsilon);
    return p;
}

#endif
