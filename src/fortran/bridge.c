/* Turns Fortran's communicators and messages into C's. */
#include "bridge.h"

#if YOKE_WITH_MPI
#include <mpi.h>

yoke_status yoke_fortran_runtime_create(const yoke_runtime_options *options, int communicator,
                                        yoke_runtime **runtime)
{
    /* MPI_Comm_f2c aborts unless MPI is running. The runtime says which of the two it is not. */
    int initialised, finalised;
    MPI_Initialized(&initialised);
    MPI_Finalized(&finalised);
    MPI_Comm converted = initialised && !finalised ? MPI_Comm_f2c(communicator) : MPI_COMM_NULL;
    if (!converted)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%d is not an MPI communicator", communicator);
    yoke_runtime_options with_ranks = *options;
    with_ranks.communicator = &converted;
    return yoke_runtime_create(&with_ranks, runtime);
}
#else
yoke_status yoke_fortran_runtime_create(const yoke_runtime_options *options, int communicator,
                                        yoke_runtime **runtime)
{
    yoke_runtime_options with_ranks = *options;
    with_ranks.communicator = &communicator; /* which the runtime refuses */
    return yoke_runtime_create(&with_ranks, runtime);
}
#endif

yoke_status yoke_fortran_refuse(const char *message)
{
    return YOKE_FAIL(YOKE_ERROR_INPUT, "%s", message);
}
