/* The two MPI calls that a simulated rank replaces. */
#include <mpi.h>
#include <stdbool.h>

/* The GPU does the computing, so the calling thread polls without
 * a break. With one thing under way at a time, waiting takes as long, and is far cheaper to simulate. */
int MPI_Testall(int count, MPI_Request *requests, int *done, MPI_Status *statuses)
{
    *done = true;
    return count > 0 ? MPI_Waitall(count, requests, statuses) : MPI_SUCCESS;
}

/* SMPI's own is true on rank 0 only. */
int MPI_Is_thread_main(int *is_main)
{
    *is_main = true;
    return MPI_SUCCESS;
}
