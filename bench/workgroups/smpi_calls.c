/* The MPI calls that a simulated rank replaces. */
#include <mpi.h>
#include <stdbool.h>

/* SMPI's non-blocking collectives send from every rank to every other, as no real MPI would. The job waits
 * for each of these at once, so the blocking ones can stand in. */
int MPI_Iallreduce(const void *terms, void *totals, int count, MPI_Datatype type, MPI_Op operation,
                   MPI_Comm comm, MPI_Request *request)
{
    *request = MPI_REQUEST_NULL;
    return MPI_Allreduce(terms, totals, count, type, operation, comm);
}

int MPI_Iallgather(const void *mine, int my_count, MPI_Datatype my_type, void *all, int count,
                   MPI_Datatype type, MPI_Comm comm, MPI_Request *request)
{
    *request = MPI_REQUEST_NULL;
    return MPI_Allgather(mine, my_count, my_type, all, count, type, comm);
}

/* SMPI's own is true on rank 0 only. */
int MPI_Is_thread_main(int *is_main)
{
    *is_main = true;
    return MPI_SUCCESS;
}
