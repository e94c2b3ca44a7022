/* Groups a job's ranks round those that have accelerators, and says who sends samples to whom. */
#include "workgroups.h"

#include "codelets/ranges.h"

#include <stdbool.h>
#include <stdlib.h>

struct neighbour {
    int64_t circle; /* the same for ranks that are near enough */
    int rank;
};

static int compare_neighbours(const void *first, const void *second)
{
    const struct neighbour *a = first, *b = second;
    return a->circle != b->circle ? (a->circle > b->circle) - (a->circle < b->circle) : a->rank - b->rank;
}

static int count_circle(const struct neighbour *first, const struct neighbour *end)
{
    const struct neighbour *next = first;
    while (next < end && next->circle == first->circle)
        next++;
    return (int)(next - first);
}

static void sort_ranks(struct workgroups *groups, const struct member *members, enum nearness nearness)
{
    const bool by_group = nearness == SAME_GROUP_AND_NODE || nearness == SAME_GROUP_ONLY;
    const bool by_node = nearness == SAME_GROUP_AND_NODE || nearness == SAME_NODE_ONLY;
    for (int rank = 0; rank < groups->ranks; rank++) {
        const int64_t group = by_group ? groups->server_of[rank] : 0;
        groups->orders[nearness][rank] =
            (struct neighbour){group * groups->ranks + (by_node ? members[rank].node : 0), rank};
    }
    qsort(groups->orders[nearness], groups->ranks, sizeof(struct neighbour), compare_neighbours);
}

/* Gives each server among these ranks an equal run of the ranks that have none yet. */
static void adopt_clients(struct workgroups *groups, const struct member *members,
                          const struct neighbour *ranks, int count)
{
    int servers = 0, clients = 0;
    for (int i = 0; i < count; i++) {
        servers += members[ranks[i].rank].accelerators > 0;
        clients += groups->server_of[ranks[i].rank] < 0;
    }
    for (int i = 0, served = 0, next = 0; served < servers; i++) {
        if (members[ranks[i].rank].accelerators == 0)
            continue;
        for (int64_t left = even_part(clients, served++, servers).count; left > 0; next++)
            if (groups->server_of[ranks[next].rank] < 0) {
                groups->server_of[ranks[next].rank] = ranks[i].rank;
                left--;
            }
    }
}

yoke_status workgroups_create(const struct member *members, int ranks, struct workgroups *groups)
{
    *groups = (struct workgroups){ranks, .server_of = calloc(ranks, sizeof *groups->server_of)};
    bool allocated = groups->server_of;
    for (int nearness = 0; nearness < NEARNESSES; nearness++)
        allocated &= (groups->orders[nearness] = calloc(ranks, sizeof(struct neighbour))) != NULL;
    if (!allocated)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the workgroups");

    for (int rank = 0; rank < ranks; rank++) {
        groups->server_of[rank] = members[rank].accelerators > 0 ? rank : -1;
        groups->servers += members[rank].accelerators > 0;
    }
    sort_ranks(groups, members, SAME_NODE_ONLY);
    const struct neighbour *by_node = groups->orders[SAME_NODE_ONLY], *end = by_node + ranks;
    for (const struct neighbour *node = by_node; node < end; node += count_circle(node, end))
        adopt_clients(groups, members, node, count_circle(node, end));
    adopt_clients(groups, members, by_node, ranks); /* those on nodes without a server */
    for (int nearness = 0; nearness < NEARNESSES; nearness++)
        sort_ranks(groups, members, nearness);
    return YOKE_OK;
}

void workgroups_destroy(struct workgroups *groups)
{
    free(groups->server_of);
    for (int nearness = 0; nearness < NEARNESSES; nearness++)
        free(groups->orders[nearness]);
}

static int match_circle(const struct neighbour *circle, int count, int64_t *surplus, int rank,
                        struct move *moves)
{
    int found = 0;
    for (int giver = 0, taker = 0; giver < count && taker < count;) {
        const int from = circle[giver].rank, to = circle[taker].rank;
        const int64_t moved = smaller(surplus[from], -surplus[to]);
        if (moved > 0) {
            surplus[from] -= moved;
            surplus[to] += moved;
            if (from == rank || to == rank)
                moves[found++] = (struct move){from == rank ? to : from, moved};
        }
        giver += surplus[from] <= 0;
        taker += surplus[to] >= 0;
    }
    return found;
}

int workgroups_match(const struct workgroups *groups, int64_t *surplus, int rank, struct move *moves)
{
    int found = 0;
    for (int nearness = 0; nearness < NEARNESSES; nearness++) {
        const struct neighbour *circle = groups->orders[nearness], *end = circle + groups->ranks;
        for (; circle < end; circle += count_circle(circle, end))
            found += match_circle(circle, count_circle(circle, end), surplus, rank, moves + found);
    }
    return found;
}
