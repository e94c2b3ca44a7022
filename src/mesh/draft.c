/* Collects a mesh's elements, runs the stages that complete it, and frees it. */
#include "src/mesh/draft.h"

#include "codelets/host_memory.h"
#include "src/io/text.h"

#include <string.h>
#include <unistd.h>

enum { LEAST_BYTES_PER_CELL = 200 };

bool resize_array(void *array, int64_t count, size_t element_bytes)
{
    void *elements;
    memcpy(&elements, array, sizeof elements);
    size_t bytes;
    if (__builtin_mul_overflow(count ? count : 1, element_bytes, &bytes) ||
        (elements ? !(elements = realloc(elements, bytes)) : host_allocate(bytes, &elements) != YOKE_OK))
        return false;
    memcpy(array, &elements, sizeof elements);
    return true;
}

void yoke_mesh_free(yoke_mesh *mesh)
{
    if (!mesh)
        return;
    for (int group = 0; group < mesh->group_count; group++)
        free(mesh->groups[group].name);
    void *const arrays[] = {mesh->point,
                            mesh->cell_shape,
                            mesh->cell_volume,
                            mesh->cell_centroid,
                            mesh->corner_start,
                            mesh->face_start,
                            mesh->cell_corners,
                            mesh->cell_faces,
                            mesh->cell_tag,
                            mesh->face_owner,
                            mesh->face_area,
                            mesh->face_neighbour,
                            mesh->face_corners,
                            mesh->periodic_shift,
                            mesh->groups,
                            mesh->face_centroid,
                            mesh->links ? mesh->links->paired : NULL,
                            mesh->links,
                            mesh};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
}

yoke_status draft_open(const char *source, struct draft *draft)
{
    *draft = (struct draft){source, .mesh = calloc(1, sizeof(yoke_mesh))};
    if (!draft->mesh || !(draft->mesh->corner_start = calloc(1, sizeof(int64_t))) ||
        !(draft->mesh->links = calloc(1, sizeof *draft->mesh->links)))
        return NO_MEMORY_FOR_MESH;
    return YOKE_OK;
}

yoke_status draft_reserve(struct draft *draft, int64_t cells, int64_t corners)
{
    yoke_mesh *mesh = draft->mesh;
    cells += mesh->cells;
    corners += mesh->corner_start[mesh->cells];
    const double needed = (double)cells * LEAST_BYTES_PER_CELL;
    const double present = (double)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (cells > YOKE_MESH_MAX_CELLS)
        return BAD_MESH(draft, "has more than the limit of %d cells", YOKE_MESH_MAX_CELLS);
    if (needed > present)
        return BAD_MESH(draft,
                        "%" PRId64 " cells need at least %.3g GB of memory, and this machine has %.3g GB",
                        cells, needed * 1e-9, present * 1e-9);
    if (cells > draft->cell_room) {
        const int64_t room = larger(cells, draft->cell_room * 3 / 2);
        if (!RESIZE(mesh->cell_shape, room) || !RESIZE(mesh->cell_tag, room) ||
            !RESIZE(mesh->corner_start, room + 1) || !RESIZE(draft->cell_entity, room))
            return NO_MEMORY_FOR_MESH;
        draft->cell_room = room < YOKE_MESH_MAX_CELLS ? room : YOKE_MESH_MAX_CELLS;
    }
    if (corners > draft->corner_room) {
        draft->corner_room = larger(corners, draft->corner_room * 3 / 2);
        if (!RESIZE(mesh->cell_corners, draft->corner_room))
            return NO_MEMORY_FOR_MESH;
    }
    return YOKE_OK;
}

yoke_status draft_add_cell(struct draft *draft, yoke_cell_shape shape, const int32_t *corners, int64_t tag,
                           int32_t entity)
{
    yoke_mesh *mesh = draft->mesh;
    const int64_t cell = mesh->cells, start = mesh->corner_start[cell];
    const int count = shapes[shape].corners;
    if (cell == draft->cell_room || start + count > draft->corner_room)
        YOKE_TRY(draft_reserve(draft, 1, count));
    for (int i = 0; i < count; i++)
        mesh->cell_corners[start + i] = corners[i];
    mesh->corner_start[cell + 1] = start + count;
    mesh->cell_shape[cell] = shape;
    mesh->cell_tag[cell] = tag;
    draft->cell_entity[cell] = entity;
    mesh->cells++;
    return YOKE_OK;
}

yoke_status draft_add_patch(struct draft *draft, int count, const int32_t *corners, int32_t physical)
{
    if (draft->patch_count == INT32_MAX ||
        !make_room(&draft->patches, draft->patch_count, sizeof *draft->patches))
        return NO_MEMORY_FOR_MESH;
    struct patch *patch = &draft->patches[draft->patch_count++];
    for (int i = 0; i < 4; i++)
        patch->corners[i] = i < count ? corners[i] : -1;
    patch->physical = physical;
    return YOKE_OK;
}

yoke_status draft_add_name(struct draft *draft, int dimensions, int32_t physical, const char *name,
                           size_t length)
{
    if (!make_room(&draft->names, draft->name_count, sizeof *draft->names))
        return NO_MEMORY_FOR_MESH;
    char *text = strndup(name, length);
    if (!text)
        return NO_MEMORY_FOR_MESH;
    draft->names[draft->name_count++] = (struct physical_name){dimensions, physical, text};
    return YOKE_OK;
}

static yoke_status complete(struct draft *draft)
{
    YOKE_TRY(measure_cells(draft));
    YOKE_TRY(name_groups(draft));
    return find_faces(draft);
}

yoke_status draft_finish(struct draft *draft, yoke_status status, yoke_mesh **mesh)
{
    if (status == YOKE_OK)
        status = complete(draft);
    for (int64_t i = 0; i < draft->name_count; i++)
        free(draft->names[i].text);
    free(draft->names);
    free(draft->patches);
    free(draft->cell_entity);
    if (status != YOKE_OK)
        yoke_mesh_free(draft->mesh);
    *mesh = status == YOKE_OK ? draft->mesh : NULL;
    return status;
}
