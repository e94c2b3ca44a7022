/* The optimiser's kernel for OpenCL and CUDA. It follows kernel_language.h and update.h. */

/* The sum of squared errors follows the gradient. Spoiling it lets one float tell the host everything. */
KERNEL optimise(GLOBAL float *gradient, GLOBAL const float *values, GLOBAL float *new_values,
                GLOBAL const float *first_moments, GLOBAL float *new_first_moments,
                GLOBAL const float *second_moments, GLOBAL float *new_second_moments,
                struct optimise_arguments a)
{
    const long i = GROUP * GROUP_SIZE + THREAD;
    if (i >= a.count)
        return;
    struct parameter p = {values[i], first_moments[i], second_moments[i]};
    p = update_parameter(a.update, p, gradient[i]);
    new_values[i] = p.value;
    new_first_moments[i] = p.first_moment;
    new_second_moments[i] = p.second_moment;
    if (!isfinite(p.value) || !isfinite(p.second_moment))
        gradient[a.count] = INFINITY;
}
