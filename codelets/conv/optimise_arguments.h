/* The arguments of the optimiser's kernel, for C, OpenCL C and CUDA. It follows update.h. */
#ifndef YOKE_CODELETS_CONV_OPTIMISE_ARGUMENTS_H
#define YOKE_CODELETS_CONV_OPTIMISE_ARGUMENTS_H

struct optimise_arguments {
    struct update update;
    int count;
};

#endif
