/* Memory that holds the same on several ranks of a node, and so exists once.
 *
 * It is System V's: unlike an MPI window, that does not count against /dev/shm, which containers keep small,
 * and a failure to get it leaves no rank waiting. */
#include "shared_memory.h"

#include "codelets/host_memory.h"

#include <stdlib.h>
#include <sys/shm.h>

static yoke_status attach(int64_t id, size_t bytes, struct shared_memory *memory)
{
    void *data = id < 0 ? NULL : shmat((int)id, NULL, 0);
    if (!data || (intptr_t)data == -1)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM,
                         "cannot share %.1f MB among the ranks of a node: %m; see `ipcs -l`", bytes / 1e6);
    memory->data = data;
    return YOKE_OK;
}

/* `values` has room for one from each rank of the node. */
static yoke_status share(struct comm *comm, int64_t key, size_t bytes, int64_t *values,
                         struct shared_memory *memory)
{
    YOKE_TRY(comm_gather_node(comm, &key, sizeof key, values));
    int first = 0;
    for (int rank = comm->node_size - 1; rank >= 0; rank--)
        if (values[rank] == key) {
            first = rank;
            memory->sharers++;
            memory->sharer += rank < comm->node_rank;
        }
    int64_t id = -1;
    if (memory->sharers == 1) {
        YOKE_TRY(host_allocate(bytes, &memory->data));
    } else if (memory->sharer == 0) {
        id = shmget(IPC_PRIVATE, bytes, 0600);
        const yoke_status status = attach(id, bytes, memory);
        shmctl((int)id, IPC_RMID, NULL); /* Linux lets others attach, and frees it when the last has gone */
        YOKE_TRY(status);
    }
    YOKE_TRY(comm_gather_node(comm, &id, sizeof id, values));
    if (memory->sharer > 0)
        YOKE_TRY(attach(values[first], bytes, memory));
    return comm_check(comm);
}

yoke_status shared_memory_open(struct comm *comm, uint64_t key, size_t bytes, struct shared_memory *memory)
{
    *memory = (struct shared_memory){0};
    int64_t *values = malloc(comm->node_size * sizeof *values);
    const yoke_status status = values ? share(comm, (int64_t)key, bytes, values, memory)
                                      : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to list a node's ranks");
    free(values);
    return status;
}

void shared_memory_close(struct shared_memory *memory)
{
    if (memory->sharers == 1)
        host_release(memory->data);
    else if (memory->data)
        shmdt(memory->data);
}
