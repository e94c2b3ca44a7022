/* One layer on one sample, in double precision and straight from the definitions. */
#ifndef YOKE_TESTS_CONV_REFERENCE_H
#define YOKE_TESTS_CONV_REFERENCE_H

#include "codelets/conv/backend.h"

/* `parameters` and `gradient` are the whole stack's. Tensors are [channel][row][column]. */
void reference_forward(const struct conv *conv, const float *parameters, const double *inputs,
                       double *outputs);
/* Adds to `gradient` and `at_inputs`, and overwrites `at_outputs`. */
void reference_backward(const struct conv *conv, const float *parameters, const double *inputs,
                        const double *outputs, double *at_outputs, double *at_inputs, double *gradient);

#endif
