/* This process's place in a parallel job, from its launcher's variables and without starting MPI. */
#include <yoke/runtime.h>

#include <stdlib.h>

int yoke_launcher_rank(int *ranks)
{
    static const char *const launchers[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"},
                                               {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
    int rank = 0, count = 1;
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const char *place = getenv(launchers[i][0]), *size = getenv(launchers[i][1]);
        if (place && size && atoi(place) >= 0 && atoi(place) < atoi(size)) {
            rank = atoi(place);
            count = atoi(size);
            break;
        }
    }
    if (ranks)
        *ranks = count;
    return rank;
}
