/* Writes five snapshots of a moving vortex field as samples for `yoke infer`: one for each cube of 8 x 8 x 8
 * cells and each velocity component. */
#include <yoke/yoke.h>

#include <math.h>
#include <stdlib.h>

enum { COMPONENTS = 3, FRAMES = 5, EDGE = 8, CUBE_CELLS = EDGE * EDGE * EDGE };

/* The Arnold-Beltrami-Childress flow, drifting along x and decaying: it solves Navier-Stokes exactly. */
static double velocity(int component, const double position[3], double time)
{
    static const double amplitudes[3] = {1.0, 0.8, 0.6}, drift = 1.0, viscosity = 0.01;
    const double p[3] = {position[0] - drift * time, position[1], position[2]};
    const int next = (component + 1) % 3, previous = (component + 2) % 3;
    const double swirl = amplitudes[component] * sin(p[previous]) + amplitudes[previous] * cos(p[next]);
    return (component == 0 ? drift : 0) + swirl * exp(-viscosity * time);
}

static void fill_sample(float *values, int64_t sample, int64_t cubes)
{
    const int64_t corner[3] = {sample % cubes, sample / cubes % cubes, sample / cubes / cubes % cubes};
    for (int frame = 0; frame < FRAMES; frame++)
        for (int cell = 0; cell < CUBE_CELLS; cell++) {
            const int inside[3] = {cell % EDGE, cell / EDGE % EDGE, cell / EDGE / EDGE};
            double position[3];
            for (int axis = 0; axis < 3; axis++)
                position[axis] = 2 * M_PI * (corner[axis] * EDGE + inside[axis]) / (cubes * EDGE);
            *values++ = (float)velocity(sample / cubes / cubes / cubes, position, 0.1 * frame);
        }
}

static yoke_status write_field(const char *path, int64_t cubes)
{
    const yoke_shape shape = {3, {COMPONENTS * cubes * cubes * cubes, FRAMES, CUBE_CELLS}};
    yoke_array field;
    YOKE_TRY(yoke_array_create(&shape, YOKE_FLOAT32, &field));
    for (int64_t sample = 0; sample < shape.size[0]; sample++)
        fill_sample((float *)field.data + sample * FRAMES * CUBE_CELLS, sample, cubes);
    const yoke_status status = yoke_array_write(path, &field);
    yoke_array_free(&field);
    return status;
}

int main(int argc, char **argv)
{
    const long cubes = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    const yoke_status status =
        cubes >= 1 && cubes <= 100
            ? write_field(argv[1], cubes)
            : YOKE_FAIL(YOKE_ERROR_INPUT, "usage: velocity_field OUT.npy CUBES_ALONG_AN_EDGE (1 to 100)");
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    return status;
}
