/* Joins boundary faces that a translation maps onto each other. */
#include "src/mesh/draft.h"

#include <string.h>

#define TOLERANCE 1e-4 /* of a face's size and area */

/* Faces are sorted along a direction that no row of them is likely to be square to. */
static const double slant[3] = {0.4236479, 0.5570861, 0.7142668};

struct candidate {
    double along;
    int32_t face;
};

/* Arrays count from the first boundary face. */
struct matching {
    yoke_mesh *mesh;
    int64_t boundary, candidate_count, pairs;
    struct candidate *candidates; /* in order of `along` */
    int32_t *partner;             /* -1: none yet */
    int32_t *number;              /* the face's new number */
    void *scratch;
};

static yoke_status matching_open(yoke_mesh *mesh, struct matching *matching)
{
    const int64_t boundary = mesh->faces - mesh->inner_faces;
    *matching = (struct matching){mesh, .boundary = boundary};
    if (!RESIZE(matching->candidates, boundary) || !RESIZE(matching->partner, boundary) ||
        !RESIZE(matching->number, boundary) || !resize_array(&matching->scratch, boundary, sizeof(double[3])))
        return NO_MEMORY_FOR_MESH;
    memset(matching->partner, -1, boundary * sizeof *matching->partner);
    return YOKE_OK;
}

static void matching_close(struct matching *matching)
{
    free(matching->candidates);
    free(matching->partner);
    free(matching->number);
    free(matching->scratch);
}

static void add_candidate(struct matching *matching, int64_t face)
{
    matching->candidates[matching->candidate_count++] =
        (struct candidate){dot(matching->mesh->face_centroid[face], slant), face};
}

static int compare_candidates(const void *a, const void *b)
{
    const double first = ((const struct candidate *)a)->along, second = ((const struct candidate *)b)->along;
    return (first > second) - (first < second);
}

static void sort_candidates(struct matching *matching)
{
    qsort(matching->candidates, matching->candidate_count, sizeof *matching->candidates, compare_candidates);
}

/* Pairs the face with a free candidate that faces it from `translation` away, if there is one. */
static bool match(struct matching *matching, int64_t face, const double translation[3])
{
    const yoke_mesh *mesh = matching->mesh;
    const double area = norm(mesh->face_area[face]);
    const double reach = TOLERANCE * (mesh->dimensions == 3 ? sqrt(area) : area);
    const double along = dot(mesh->face_centroid[face], slant) + dot(translation, slant);
    int64_t low = 0, high = matching->candidate_count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (matching->candidates[middle].along < along - reach)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < matching->candidate_count && matching->candidates[low].along <= along + reach; low++) {
        const int32_t other = matching->candidates[low].face;
        double miss[3], net_area[3];
        for (int axis = 0; axis < 3; axis++) {
            miss[axis] =
                mesh->face_centroid[face][axis] + translation[axis] - mesh->face_centroid[other][axis];
            net_area[axis] = mesh->face_area[face][axis] + mesh->face_area[other][axis];
        }
        if (matching->partner[other - mesh->inner_faces] < 0 && norm(miss) <= reach &&
            norm(net_area) <= TOLERANCE * area) {
            matching->partner[other - mesh->inner_faces] = face - mesh->inner_faces;
            matching->partner[face - mesh->inner_faces] = other - mesh->inner_faces;
            matching->pairs++;
            return true;
        }
    }
    return false;
}

/* Of a pair, the earlier face lives on. */
static bool survives(const struct matching *matching, int64_t i)
{
    return matching->partner[i] < 0 || matching->partner[i] > i;
}

static void move_faces(const struct matching *matching, void *array, size_t bytes)
{
    char *faces = array, *old = matching->scratch;
    memcpy(old, faces + matching->mesh->inner_faces * bytes, matching->boundary * bytes);
    for (int64_t i = 0; i < matching->boundary; i++)
        if (survives(matching, i))
            memcpy(faces + matching->number[i] * bytes, old + i * bytes, bytes);
}

static void renumber(struct matching *matching)
{
    yoke_mesh *mesh = matching->mesh;
    int64_t next_inner = mesh->inner_faces, next_boundary = mesh->inner_faces + matching->pairs, i = 0;
    for (yoke_mesh_group *group = mesh->groups; group < mesh->groups + mesh->group_count; group++) {
        group->first_face = next_boundary;
        for (const int64_t end = i + group->faces; i < end; i++) {
            const int64_t face = mesh->inner_faces + i, partner = matching->partner[i];
            group->joined_faces += partner >= 0;
            if (partner < 0) {
                matching->number[i] = next_boundary++;
            } else if (survives(matching, i)) {
                matching->number[i] = matching->number[partner] = next_inner++;
                mesh->face_neighbour[face] = mesh->face_owner[mesh->inner_faces + partner];
                subtract(mesh->face_centroid[face], mesh->face_centroid[mesh->inner_faces + partner],
                         mesh->periodic_shift[mesh->periodic_faces++]);
            }
        }
        group->faces = next_boundary - group->first_face;
    }
}

static yoke_status join(struct matching *matching)
{
    yoke_mesh *mesh = matching->mesh;
    if (!matching->pairs)
        return YOKE_OK;
    if (!RESIZE(mesh->periodic_shift, mesh->periodic_faces + matching->pairs))
        return NO_MEMORY_FOR_MESH;
    renumber(matching);
    move_faces(matching, mesh->face_owner, sizeof *mesh->face_owner);
    move_faces(matching, mesh->face_neighbour, sizeof *mesh->face_neighbour);
    move_faces(matching, mesh->face_area, sizeof *mesh->face_area);
    move_faces(matching, mesh->face_centroid, sizeof *mesh->face_centroid);
    move_faces(matching, mesh->face_corners, sizeof *mesh->face_corners);
    for (int32_t *face = mesh->cell_faces; face < mesh->cell_faces + mesh->face_start[mesh->cells]; face++)
        if (*face >= mesh->inner_faces)
            *face = matching->number[*face - mesh->inner_faces];
    mesh->inner_faces += matching->pairs;
    mesh->faces -= matching->pairs;
    return YOKE_OK;
}

static yoke_status match_groups(struct matching *matching, const yoke_mesh_group *from,
                                const yoke_mesh_group *to)
{
    const yoke_mesh *mesh = matching->mesh;
    if (from->faces != to->faces)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "'%s' has %" PRId64 " faces and '%s' %" PRId64
                         ", so they cannot be periodic; mesh them alike, with Gmsh's Periodic command",
                         from->name, from->faces, to->name, to->faces);
    double translation[3] = {0};
    for (int64_t i = 0; i < to->faces; i++) {
        add_candidate(matching, to->first_face + i);
        for (int axis = 0; axis < 3; axis++)
            translation[axis] += (mesh->face_centroid[to->first_face + i][axis] -
                                  mesh->face_centroid[from->first_face + i][axis]) /
                                 to->faces;
    }
    sort_candidates(matching);
    for (int64_t face = from->first_face; face < from->first_face + from->faces; face++)
        if (!match(matching, face, translation))
            return YOKE_FAIL(
                YOKE_ERROR_INPUT,
                "the face of '%s' at %s has no twin in '%s', %s away; periodic sides must differ by "
                "a translation and be meshed alike, with Gmsh's Periodic command",
                from->name, format_position(mesh->face_centroid[face]).text, to->name,
                format_position(translation).text);
    return join(matching);
}

yoke_status yoke_mesh_join_groups(yoke_mesh *mesh, int group, int partner)
{
    if (group < 0 || partner < 0 || group >= mesh->group_count || partner >= mesh->group_count ||
        group == partner)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a periodic pair is two of the groups 0 to %d, not %d and %d",
                         mesh->group_count - 1, group, partner);
    struct matching matching;
    yoke_status status = matching_open(mesh, &matching);
    if (status == YOKE_OK)
        status = match_groups(&matching, &mesh->groups[group], &mesh->groups[partner]);
    matching_close(&matching);
    return status;
}

static bool is_linked(const yoke_mesh *mesh, int64_t face)
{
    for (int i = 0; i < 4 && mesh->links->paired && mesh->face_corners[face][i] >= 0; i++)
        if (!mesh->links->paired[mesh->face_corners[face][i]])
            return false;
    return true;
}

static yoke_status match_links(struct matching *matching, const bool *chosen)
{
    const yoke_mesh *mesh = matching->mesh;
    for (int group = 0; group < mesh->group_count; group++)
        for (int64_t i = 0; i < mesh->groups[group].faces && (!chosen || chosen[group]); i++)
            if (is_linked(mesh, mesh->groups[group].first_face + i))
                add_candidate(matching, mesh->groups[group].first_face + i);
    sort_candidates(matching);
    for (int link = 0; link < mesh->links->translation_count; link++)
        for (int64_t i = 0; i < matching->candidate_count; i++)
            if (matching->partner[matching->candidates[i].face - mesh->inner_faces] < 0)
                match(matching, matching->candidates[i].face, mesh->links->translations[link]);
    return join(matching);
}

yoke_status yoke_mesh_join_periodic(yoke_mesh *mesh, const bool *chosen)
{
    if (!mesh->links->translation_count)
        return YOKE_OK;
    struct matching matching;
    yoke_status status = matching_open(mesh, &matching);
    if (status == YOKE_OK)
        status = match_links(&matching, chosen);
    matching_close(&matching);
    return status;
}
