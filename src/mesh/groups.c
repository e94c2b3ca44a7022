/* Turns the physical groups of a draft's patches into the mesh's named groups. */
#include "src/mesh/draft.h"

#include <stdio.h>
#include <string.h>

struct numbering {
    int count;
    int32_t physical[MAX_GROUPS]; /* ascending */
    int group[MAX_GROUPS];
};

/* Where it is, or belongs. */
static int find_physical(const struct numbering *numbering, int32_t physical)
{
    int low = 0, high = numbering->count;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (numbering->physical[middle] < physical)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static yoke_status list_physicals(const struct draft *draft, struct numbering *numbering)
{
    for (const struct patch *patch = draft->patches; patch < draft->patches + draft->patch_count; patch++) {
        const int place = find_physical(numbering, patch->physical);
        int32_t *slot = numbering->physical + place;
        if (place < numbering->count && *slot == patch->physical)
            continue;
        if (numbering->count == MAX_GROUPS)
            return BAD_MESH(draft, "has more than the limit of %d boundary groups", MAX_GROUPS);
        memmove(slot + 1, slot, (numbering->count++ - place) * sizeof *slot);
        *slot = patch->physical;
    }
    return YOKE_OK;
}

/* Groups of one name are one group. */
static yoke_status add_group(yoke_mesh *mesh, const char *name, int *group)
{
    for (*group = 0; *group < mesh->group_count; ++*group)
        if (strcmp(mesh->groups[*group].name, name) == 0)
            return YOKE_OK;
    mesh->groups[mesh->group_count++] = (yoke_mesh_group){.name = strdup(name)};
    return mesh->groups[*group].name ? YOKE_OK : NO_MEMORY_FOR_MESH;
}

static yoke_status add_groups(struct draft *draft, struct numbering *numbering)
{
    yoke_mesh *mesh = draft->mesh;
    YOKE_TRY(list_physicals(draft, numbering));
    if (!RESIZE(mesh->groups, numbering->count + 1))
        return NO_MEMORY_FOR_MESH;
    for (int i = 0; i < numbering->count; i++) {
        char number[16];
        snprintf(number, sizeof number, "%" PRId32, numbering->physical[i]);
        const char *text = number;
        for (const struct physical_name *name = draft->names; name < draft->names + draft->name_count; name++)
            if (name->physical == numbering->physical[i] && name->dimensions == mesh->dimensions - 1 &&
                *name->text)
                text = name->text;
        YOKE_TRY(add_group(mesh, text, &numbering->group[i]));
    }
    for (struct patch *patch = draft->patches; patch < draft->patches + draft->patch_count; patch++) {
        patch->physical = numbering->group[find_physical(numbering, patch->physical)];
        mesh->groups[patch->physical].faces++;
    }
    return add_group(mesh, "unnamed", &draft->unnamed_group);
}

yoke_status name_groups(struct draft *draft)
{
    struct numbering *numbering = calloc(1, sizeof *numbering);
    const yoke_status status = numbering ? add_groups(draft, numbering) : NO_MEMORY_FOR_MESH;
    free(numbering);
    return status;
}
