/* A program that leaves MPI to Yoke. Each rank prints its place; the one named by an argument then fails. */
#include <yoke/runtime.h>

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    yoke_runtime *runtime;
    yoke_status status = yoke_runtime_create(&(yoke_runtime_options){.join_launcher = true}, &runtime);
    if (status == YOKE_OK) {
        int ranks;
        const int rank = yoke_runtime_rank(runtime, &ranks);
        printf("rank %d of %d\n", rank, ranks);
        if (count > 1 && atoi(arguments[1]) == rank)
            status = YOKE_FAIL(YOKE_ERROR_NUMERICAL, "rank %d gave up", rank);
        status = yoke_runtime_agree(runtime, status);
    }
    if (status != YOKE_OK)
        puts(yoke_error_message());
    fflush(stdout);
    return yoke_runtime_destroy(runtime) == YOKE_OK ? (int)status : 99;
}
