/* Sends rows of a host matrix between ranks. */
#include "shipment.h"

void shipment_free(struct shipment *shipment)
{
    host_release(shipment->starts);
    host_release(shipment->global_columns);
    host_release(shipment->values);
    host_release(shipment->columns);
}

/* By rank, without what this rank lists for itself. */
static yoke_status foreign_starts(const struct comm *comm, const int64_t *listed, int64_t **starts)
{
    YOKE_TRY(ALLOCATE(*starts, comm->size));
    for (int rank = 0; rank <= comm->size; rank++)
        (*starts)[rank] = listed[rank] - (rank > comm->rank ? own_range(comm, listed).count : 0);
    return YOKE_OK;
}

/* Turns the lengths in starts[1 ..] into starts, makes room for the entries, and makes `by_rank` count those.
 */
static yoke_status allocate_entries(const struct comm *comm, struct shipment *shipment, int64_t *by_rank)
{
    shipment->starts[0] = 0;
    for (int64_t i = 0; i < shipment->count; i++)
        shipment->starts[i + 1] += shipment->starts[i];
    for (int rank = 0; rank <= comm->size; rank++)
        by_rank[rank] = shipment->starts[by_rank[rank]];
    YOKE_TRY(ALLOCATE(shipment->global_columns, by_rank[comm->size]));
    return ALLOCATE(shipment->values, by_rank[comm->size] + SPARE_ENTRIES);
}

static struct row outgoing_row(const struct dispatch *dispatch, int64_t index)
{
    const struct range own = own_range(dispatch->from->engine->comm, dispatch->out_starts);
    return csr_row(dispatch->from,
                   dispatch->first_row + dispatch->rows[index < own.first ? index : index + own.count]);
}

yoke_status ship_rows(struct dispatch dispatch, struct csr *to, struct shipment *arrived)
{
    struct comm *comm = to->engine->comm;
    SCOPED int64_t *sent = NULL, *received = NULL;
    YOKE_TRY(foreign_starts(comm, dispatch.out_starts, &sent));
    YOKE_TRY(foreign_starts(comm, dispatch.in_starts, &received));
    SCOPED_SHIPMENT out = {.count = sent[comm->size]};
    arrived->count = received[comm->size];
    YOKE_TRY(ALLOCATE(out.starts, out.count));
    YOKE_TRY(ALLOCATE(arrived->starts, arrived->count));
    for (int64_t i = 0; i < out.count; i++)
        out.starts[i + 1] = outgoing_row(&dispatch, i).count;
    YOKE_TRY(comm_all_to_all(comm, sizeof(int64_t), out.starts + 1, sent, arrived->starts + 1, received));
    YOKE_TRY(allocate_entries(comm, &out, sent));
    YOKE_TRY(allocate_entries(comm, arrived, received));
    YOKE_TRY(ALLOCATE(arrived->columns, received[comm->size] + SPARE_ENTRIES));
    for (int64_t i = 0; i < out.count; i++) {
        const struct row row = outgoing_row(&dispatch, i);
        for (int64_t j = 0, k = out.starts[i]; j < row.count; j++, k++) {
            out.global_columns[k] = dispatch.new_columns ? dispatch.new_columns[row.columns[j]]
                                                         : csr_global_column(dispatch.from, row.columns[j]);
            out.values[k] = row.values[j];
        }
    }
    YOKE_TRY(
        comm_all_to_all(comm, sizeof(int64_t), out.global_columns, sent, arrived->global_columns, received));
    YOKE_TRY(comm_all_to_all(comm, sizeof(double), out.values, sent, arrived->values, received));
    return csr_localise(to, arrived->global_columns, received[comm->size], arrived->columns);
}
