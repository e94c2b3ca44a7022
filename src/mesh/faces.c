/* Finds a draft's faces, by pairing the cells' sides with each other and with the patches. */
#include "src/mesh/draft.h"

#include <string.h>

/* A side, or a patch, in the bucket of its lowest corner. Seen from the other cell, `next` and `previous`
 * change places. */
struct entry {
    int32_t next, previous, opposite; /* corners, or -1 */
    int32_t item;                     /* a side as 8 cell + side, or a patch as -1 - its group */
};

enum { ALONE = INT32_MIN };

/* Until the faces are numbered, the mesh's cell_faces holds the item that each side is paired with.
 * Each thread has the buckets of a range of points. */
struct pairing {
    struct draft *draft;
    struct range points;
    int64_t *bucket_end;
    struct entry *entries;
    const struct entry **table;
};

static inline int32_t *mate_of(const yoke_mesh *mesh, int32_t side)
{
    return &mesh->cell_faces[mesh->face_start[side >> 3] + (side & 7)];
}

/* Counts it, or once there is room for the entries, stores it. */
static inline void enter(struct pairing *pairing, const int32_t corners[4], int32_t item)
{
    const int count = 2 + (corners[2] >= 0) + (corners[3] >= 0);
    int lowest = 0;
#pragma GCC unroll 3
    for (int i = 1; i < 4; i++)
        lowest = (uint32_t)corners[i] < (uint32_t)corners[lowest] ? i : lowest;
    const uint64_t bucket = corners[lowest] - pairing->points.first;
    if (bucket >= (uint64_t)pairing->points.count)
        return;
    const int64_t place = pairing->bucket_end[bucket]++;
    if (!pairing->entries)
        return;
    const int32_t next = corners[lowest + 1 < count ? lowest + 1 : 0];
    const int32_t previous = corners[lowest ? lowest - 1 : count - 1];
    pairing->entries[place] =
        count == 2 ? (struct entry){lowest ? -1 : next, lowest ? next : -1, -1, item}
                   : (struct entry){next, previous, count == 4 ? corners[lowest ^ 2] : -1, item};
}

/* Patches come last, so they find their sides waiting. */
static void enter_all(struct pairing *pairing)
{
    const struct draft *draft = pairing->draft;
    const yoke_mesh *mesh = draft->mesh;
    for (int64_t cell = 0; cell < mesh->cells; cell++)
        for (int side = 0, sides = shapes[mesh->cell_shape[cell]].sides; side < sides; side++) {
            int32_t corners[4];
            side_corners(mesh, cell, side, corners);
            enter(pairing, corners, 8 * cell + side);
        }
    for (const struct patch *patch = draft->patches; patch < draft->patches + draft->patch_count; patch++)
        enter(pairing, patch->corners, -1 - patch->physical);
}

static int table_bits(int64_t entries)
{
    return 64 - __builtin_clzll(2 * entries + 1);
}

static yoke_status fill_buckets(struct pairing *pairing)
{
    const int64_t points = pairing->points.count;
    if (!(pairing->bucket_end = calloc(points + 1, sizeof *pairing->bucket_end)))
        return NO_MEMORY_FOR_MESH;
    enter_all(pairing);
    int64_t total = 0, largest = 0;
    for (int64_t point = 0; point < points; point++) {
        const int64_t count = pairing->bucket_end[point];
        pairing->bucket_end[point] = total;
        total += count;
        largest = count > largest ? count : largest;
    }
    if (!RESIZE(pairing->entries, total) || !RESIZE(pairing->table, (int64_t)1 << table_bits(largest)))
        return NO_MEMORY_FOR_MESH;
    enter_all(pairing);
    return YOKE_OK;
}

static yoke_status refuse_overlap(const struct draft *draft, int32_t side, int32_t other)
{
    const yoke_mesh *mesh = draft->mesh;
    return BAD_MESH(draft,
                    "elements %" PRId64 " and %" PRId64 " overlap at %s: one is inverted, or is there twice",
                    mesh->cell_tag[side >> 3], mesh->cell_tag[other >> 3],
                    format_position(mesh->cell_centroid[other >> 3]).text);
}

/* A face in several groups belongs to the smallest, so that "lid" wins over "all". */
static inline yoke_status pair(const struct draft *draft, const struct entry *first,
                               const struct entry *second)
{
    const yoke_mesh *mesh = draft->mesh;
    int32_t *mate = mate_of(mesh, first->item);
    if (second->item < 0) {
        if (*mate == ALONE ||
            (*mate < 0 && mesh->groups[-1 - second->item].faces < mesh->groups[-1 - *mate].faces))
            *mate = second->item;
        return YOKE_OK;
    }
    if (first->next == second->next)
        return refuse_overlap(draft, first->item, second->item);
    if (*mate != ALONE)
        return refuse_overlap(draft, *mate, second->item);
    *mate = second->item;
    *mate_of(mesh, second->item) = first->item;
    return YOKE_OK;
}

static inline bool same_corners(const struct entry *a, const struct entry *b)
{
    return a->opposite == b->opposite && ((a->next == b->previous && a->previous == b->next) ||
                                          (a->next == b->next && a->previous == b->previous));
}

static yoke_status pair_bucket(const struct pairing *pairing, const struct entry *entries, int64_t count)
{
    const int bits = table_bits(count);
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    memset(pairing->table, 0, (mask + 1) * sizeof *pairing->table);
    for (const struct entry *entry = entries; entry < entries + count; entry++)
        if (entry->item >= 0)
            __builtin_prefetch(mate_of(pairing->draft->mesh, entry->item), 1);
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        const uint64_t key = ((uint64_t)entry->next + 0x632be5ab) * ((uint64_t)entry->previous + 0x632be5ab);
        uint64_t slot = key * 0x9e3779b97f4a7c15 >> (64 - bits);
        while (pairing->table[slot] && !same_corners(pairing->table[slot], entry))
            slot = (slot + 1) & mask;
        if (pairing->table[slot])
            YOKE_TRY(pair(pairing->draft, pairing->table[slot], entry));
        else if (entry->item >= 0)
            pairing->table[slot] = entry;
    }
    return YOKE_OK;
}

static yoke_status pair_sides(void *draft, int thread, struct range points)
{
    (void)thread;
    struct pairing pairing = {draft, .points = points};
    yoke_status status = fill_buckets(&pairing);
    for (int64_t point = 0, start = 0; point < points.count && status == YOKE_OK; point++) {
        status = pair_bucket(&pairing, pairing.entries + start, pairing.bucket_end[point] - start);
        start = pairing.bucket_end[point];
    }
    free(pairing.bucket_end);
    free(pairing.entries);
    free(pairing.table);
    return status;
}

/* Leaves each group empty at its place, for number_faces to fill. */
static void count_faces(const struct draft *draft)
{
    yoke_mesh *mesh = draft->mesh;
    for (int group = 0; group < mesh->group_count; group++)
        mesh->groups[group].faces = 0;
    int64_t inner_sides = 0;
    for (int32_t *mate = mesh->cell_faces; mate < mesh->cell_faces + mesh->face_start[mesh->cells]; mate++) {
        if (*mate == ALONE)
            *mate = -1 - draft->unnamed_group;
        if (*mate < 0)
            mesh->groups[-1 - *mate].faces++;
        else
            inner_sides++;
    }
    mesh->faces = mesh->inner_faces = inner_sides / 2;
    for (yoke_mesh_group *group = mesh->groups; group < mesh->groups + mesh->group_count; group++) {
        group->first_face = mesh->faces;
        mesh->faces += group->faces;
        group->faces = 0;
    }
}

static inline void set_face(yoke_mesh *mesh, int64_t face, int64_t cell, int32_t neighbour)
{
    mesh->face_owner[face] = cell;
    mesh->face_neighbour[face] = neighbour;
}

/* An inner face's owner is the earlier of its cells. */
static void number_faces(yoke_mesh *mesh)
{
    int64_t inner = 0;
    for (int64_t cell = 0; cell < mesh->cells; cell++)
        for (int side = 0, sides = shapes[mesh->cell_shape[cell]].sides; side < sides; side++) {
            int32_t *slot = &mesh->cell_faces[mesh->face_start[cell] + side], mate = *slot;
            if (mate < 0) {
                yoke_mesh_group *group = &mesh->groups[-1 - mate];
                *slot = group->first_face + group->faces++;
                set_face(mesh, *slot, cell, -1);
            } else if (mate >> 3 >= cell) {
                *slot = inner++;
                set_face(mesh, *slot, cell, mate >> 3);
            } else {
                *slot = *mate_of(mesh, mate);
            }
        }
}

static yoke_status measure_faces(void *context, int thread, struct range cells)
{
    (void)thread;
    yoke_mesh *mesh = context;
    for (int64_t cell = cells.first; cell < cells.first + cells.count; cell++)
        for (int side = 0, sides = shapes[mesh->cell_shape[cell]].sides; side < sides; side++) {
            const int32_t face = mesh->cell_faces[mesh->face_start[cell] + side];
            if (mesh->face_owner[face] != cell)
                continue;
            side_corners(mesh, cell, side, mesh->face_corners[face]);
            measure_side(mesh, mesh->face_corners[face], mesh->face_area[face], mesh->face_centroid[face]);
        }
    return YOKE_OK;
}

/* Such as one whose patches all lie between cells. */
static void drop_empty_groups(yoke_mesh *mesh)
{
    int kept = 0;
    for (int group = 0; group < mesh->group_count; group++)
        if (mesh->groups[group].faces)
            mesh->groups[kept++] = mesh->groups[group];
        else
            free(mesh->groups[group].name);
    mesh->group_count = kept;
}

yoke_status find_faces(struct draft *draft)
{
    yoke_mesh *mesh = draft->mesh;
    if (!RESIZE(mesh->face_start, mesh->cells + 1))
        return NO_MEMORY_FOR_MESH;
    mesh->face_start[0] = 0;
    for (int64_t cell = 0; cell < mesh->cells; cell++)
        mesh->face_start[cell + 1] = mesh->face_start[cell] + shapes[mesh->cell_shape[cell]].sides;
    if (!RESIZE(mesh->cell_faces, mesh->face_start[mesh->cells]))
        return NO_MEMORY_FOR_MESH;
    for (int64_t i = 0; i < mesh->face_start[mesh->cells]; i++)
        mesh->cell_faces[i] = ALONE;
    const int threads = threads_for(mesh->cells, THREAD_CELLS);
    YOKE_TRY(run_on_threads(threads, mesh->points, pair_sides, draft));
    count_faces(draft);
    if (!RESIZE(mesh->face_owner, mesh->faces) || !RESIZE(mesh->face_neighbour, mesh->faces) ||
        !RESIZE(mesh->face_area, mesh->faces) || !RESIZE(mesh->face_centroid, mesh->faces) ||
        !RESIZE(mesh->face_corners, mesh->faces))
        return NO_MEMORY_FOR_MESH;
    number_faces(mesh);
    drop_empty_groups(mesh);
    return run_on_threads(threads, mesh->cells, measure_faces, mesh);
}
