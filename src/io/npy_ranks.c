/* Writes one .npy file from rows that lie on several ranks. They pass through rank 0 a piece at a time. */
#include "src/io/npy_header.h"

#include "src/comm/comm.h"
#include "src/runtime/runtime.h"

#include <stdlib.h>
#include <sys/param.h>

enum { PIECE_BYTES = 16 << 20 };

struct joining {
    struct comm *comm;
    int64_t *starts; /* of each rank's bytes in the file's data */
    int64_t *send_starts, *receive_starts;
    char *piece;
};

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return MIN(MAX(value, low), high);
}

static yoke_status gather_piece(const struct joining *joining, const char *mine, int64_t begin, int64_t end)
{
    const struct comm *comm = joining->comm;
    const int64_t *own = joining->starts + comm->rank;
    for (int rank = 0; rank <= comm->size; rank++) {
        joining->send_starts[rank] = clamp(rank == 0 ? begin : end, own[0], own[1]) - own[0];
        joining->receive_starts[rank] =
            comm->rank == 0 ? clamp(joining->starts[rank], begin, end) - begin : 0;
    }
    return comm_all_to_all(joining->comm, 1, mine, joining->send_starts, joining->piece,
                           joining->receive_starts);
}

/* Every rank's type and other axes must be rank 0's. */
static yoke_status check_alike(const struct joining *joining, const yoke_array *rows)
{
    uint64_t digest = rows->type * YOKE_MAX_RANK + rows->shape.rank;
    for (int axis = 1; axis < rows->shape.rank; axis++)
        digest = digest * 0x9e3779b97f4a7c15 + rows->shape.size[axis];
    YOKE_TRY(comm_gather_all(joining->comm, (int64_t)digest, joining->starts));
    if (joining->starts[0] != (int64_t)digest)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "rank %d's array, %s, differs from rank 0's in its type or rows' shape",
                         joining->comm->rank, yoke_shape_format(&rows->shape).text);
    return YOKE_OK;
}

static yoke_status write_joined(const struct joining *joining, const yoke_array *rows, yoke_output *output)
{
    struct comm *comm = joining->comm;
    int64_t bytes, *starts = joining->starts;
    if (rows->shape.rank < 1 || !shape_bytes(&rows->shape, yoke_type_bytes(rows->type), &bytes) ||
        (bytes > 0 && !rows->data))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the rows to write have no data or an invalid shape, %s",
                         yoke_shape_format(&rows->shape).text);
    if (!output != (comm->rank != 0))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "rank 0 opens the output, and the other ranks pass NULL");
    YOKE_TRY(check_alike(joining, rows));
    YOKE_TRY(comm_gather_all(comm, rows->shape.size[0], starts + 1));
    yoke_shape whole = rows->shape;
    whole.size[0] = 1;
    const int64_t row_bytes = yoke_shape_count(&whole) * yoke_type_bytes(rows->type);
    whole.size[0] = starts[0] = 0;
    for (int rank = 1; rank <= comm->size; rank++) {
        whole.size[0] += starts[rank];
        starts[rank] = whole.size[0] * row_bytes;
    }
    if (output) {
        npy_header_write(yoke_output_stream(output), &whole, rows->type);
        if (bytes > 0)
            fwrite(rows->data, 1, bytes, yoke_output_stream(output));
    }
    for (int64_t begin = starts[1]; begin < starts[comm->size]; begin += PIECE_BYTES) {
        const int64_t end = MIN(begin + PIECE_BYTES, starts[comm->size]);
        YOKE_TRY(gather_piece(joining, rows->data, begin, end));
        if (output)
            fwrite(joining->piece, 1, end - begin, yoke_output_stream(output));
    }
    return YOKE_OK;
}

yoke_status yoke_array_commit_rows(yoke_runtime *runtime, const yoke_array *rows, yoke_output *output)
{
    struct comm *comm = runtime_comm(runtime);
    const size_t length = comm->size + 1;
    int64_t *starts = calloc(3 * length, sizeof *starts);
    char *piece = malloc(comm->rank == 0 && comm->size > 1 ? PIECE_BYTES : 1);
    yoke_status status =
        starts && piece
            ? write_joined(&(struct joining){comm, starts, starts + length, starts + 2 * length, piece}, rows,
                           output)
            : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to join the ranks' arrays");
    free(starts);
    free(piece);
    status = comm_finish(comm, status);
    if (status != YOKE_OK) {
        yoke_output_discard(output);
        return status;
    }
    return comm_finish(comm, output ? yoke_output_commit(output) : YOKE_OK);
}
