/* One simulated rank that really sums, by every route, with the arrays fused and apart. For each, the last
 * rank prints the worst error in units of rounding, a hash of the bits, the bytes it sent, and in how many
 * rounds. Any rank whose bits differ from that one's fails. */
#include "src/exchange/allreduce.h"

#include "schedulers/hash.h"

#include <float.h>
#include <math.h>
#include <mpi.h>
#include <simgrid/engine.h>
#include <stdio.h>
#include <string.h>

enum { VALUES = 4000, ARRAYS = 5 };

static float values[VALUES];
static long sent_bytes, rounds;

int MPI_Isend(const void *data, int bytes, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    static double latest_send;
    rounds += rounds == 0 || simgrid_get_clock() > latest_send;
    latest_send = simgrid_get_clock();
    sent_bytes += bytes;
    return PMPI_Isend(data, bytes, type, rank, tag, comm, request);
}

static float term(int rank, int index)
{
    return sinf((float)(rank * VALUES + index));
}

static double worst_error(int ranks)
{
    double worst = 0;
    for (int i = 0; i < VALUES; i++) {
        double sum = 0, magnitude = 0;
        for (int rank = 0; rank < ranks; rank++) {
            sum += term(rank, i);
            magnitude += fabsf(term(rank, i));
        }
        const double error = fabs(values[i] - sum) / (magnitude * FLT_EPSILON);
        worst = error <= worst ? worst : isnan(error) ? INFINITY : error;
    }
    return worst;
}

static bool report(const struct comm *comm)
{
    uint64_t hash = HASH_SEED;
    for (int i = 0; i < VALUES; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        hash = hash_word(hash, bits);
    }
    uint64_t printed = hash;
    MPI_Bcast(&printed, 1, MPI_UINT64_T, comm->size - 1, MPI_COMM_WORLD);
    if (comm->rank == comm->size - 1)
        printf("%g %lu %ld %ld\n", worst_error(comm->size), (unsigned long)hash, sent_bytes, rounds);
    return hash == printed;
}

static bool sum(struct comm *comm, enum route route, int arrays_at_once)
{
    const yoke_exchange_layer arrays[ARRAYS] = {
        {values, 1}, {values + 1, 2989}, {NULL, 0}, {values + 2990, 10}, {values + 3000, 1000}};
    for (int i = 0; i < VALUES; i++)
        values[i] = term(comm->rank, i);
    sent_bytes = rounds = 0;
    struct allreduce *allreduce =
        allreduce_create(comm, comm_make_tag(comm), route, &sum_arithmetic, VALUES, ARRAYS);
    for (int first = 0; allreduce && first < ARRAYS; first += arrays_at_once) {
        allreduce_start(allreduce, arrays + first, arrays_at_once);
        while (!allreduce_progress(allreduce))
            comm_idle(comm);
    }
    allreduce_destroy(allreduce);
    return report(comm);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    struct comm comm;
    if (comm_open(&comm, &world, false) != YOKE_OK)
        return 1;
    bool is_alike = true;
    for (int route = ROUTE_DIRECT; route <= ROUTE_SERVER; route++) {
        is_alike &= sum(&comm, route, ARRAYS);
        is_alike &= sum(&comm, route, 1);
    }
    comm_close(&comm);
    MPI_Finalize();
    return !is_alike;
}
