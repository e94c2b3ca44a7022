/* Reads a Gmsh file's entities and elements. Those of the highest dimension are cells, the next are patches.
 */
#include "src/mesh/gmsh.h"

#include "src/io/text.h"

enum { POINT = YOKE_CELL_SHAPES, LINE };

// clang-format off
/* By Gmsh's number, to order 5. The corners are an element's first nodes. */
static const struct element_type {
    uint8_t shape, nodes;
} element_types[] = {
    [15] = {POINT, 1},
    [1] = {LINE, 2}, [8] = {LINE, 3}, [26] = {LINE, 4}, [27] = {LINE, 5}, [28] = {LINE, 6},
    [2] = {YOKE_TRIANGLE, 3}, [9] = {YOKE_TRIANGLE, 6}, [20] = {YOKE_TRIANGLE, 9}, [21] = {YOKE_TRIANGLE, 10},
    [22] = {YOKE_TRIANGLE, 12}, [23] = {YOKE_TRIANGLE, 15}, [24] = {YOKE_TRIANGLE, 15}, [25] = {YOKE_TRIANGLE, 21},
    [3] = {YOKE_QUADRANGLE, 4}, [10] = {YOKE_QUADRANGLE, 9}, [16] = {YOKE_QUADRANGLE, 8}, [36] = {YOKE_QUADRANGLE, 16},
    [37] = {YOKE_QUADRANGLE, 25}, [38] = {YOKE_QUADRANGLE, 36}, [39] = {YOKE_QUADRANGLE, 12},
    [40] = {YOKE_QUADRANGLE, 16}, [41] = {YOKE_QUADRANGLE, 20},
    [4] = {YOKE_TETRAHEDRON, 4}, [11] = {YOKE_TETRAHEDRON, 10}, [29] = {YOKE_TETRAHEDRON, 20},
    [30] = {YOKE_TETRAHEDRON, 35}, [31] = {YOKE_TETRAHEDRON, 56}, [32] = {YOKE_TETRAHEDRON, 22},
    [33] = {YOKE_TETRAHEDRON, 28}, [137] = {YOKE_TETRAHEDRON, 16},
    [5] = {YOKE_HEXAHEDRON, 8}, [12] = {YOKE_HEXAHEDRON, 27}, [17] = {YOKE_HEXAHEDRON, 20}, [92] = {YOKE_HEXAHEDRON, 64},
    [93] = {YOKE_HEXAHEDRON, 125}, [94] = {YOKE_HEXAHEDRON, 216}, [99] = {YOKE_HEXAHEDRON, 32},
    [100] = {YOKE_HEXAHEDRON, 44}, [101] = {YOKE_HEXAHEDRON, 56},
    [6] = {YOKE_PRISM, 6}, [13] = {YOKE_PRISM, 18}, [18] = {YOKE_PRISM, 15}, [90] = {YOKE_PRISM, 40},
    [91] = {YOKE_PRISM, 75}, [106] = {YOKE_PRISM, 126}, [111] = {YOKE_PRISM, 24}, [112] = {YOKE_PRISM, 33}, [113] = {YOKE_PRISM, 42},
    [7] = {YOKE_PYRAMID, 5}, [14] = {YOKE_PYRAMID, 14}, [19] = {YOKE_PYRAMID, 13}, [118] = {YOKE_PYRAMID, 30},
    [119] = {YOKE_PYRAMID, 55}, [120] = {YOKE_PYRAMID, 91}, [125] = {YOKE_PYRAMID, 21}, [126] = {YOKE_PYRAMID, 29},
    [127] = {YOKE_PYRAMID, 37},
};
// clang-format on

struct element {
    int shape, nodes, dimensions, corner_count;
    int64_t tag;
    int32_t entity, corners[MAX_CORNERS];
};

static int compare_memberships(const void *a, const void *b)
{
    const struct membership *first = a, *second = b;
    if (first->dimensions != second->dimensions)
        return first->dimensions < second->dimensions ? -1 : 1;
    return (first->entity > second->entity) - (first->entity < second->entity);
}

static void skip_ints(struct scanner *scanner, int64_t count)
{
    for (; count > 0 && scanning(scanner); count--) {
        scan_to_word(scanner);
        scan_int(scanner, "a number");
    }
}

static yoke_status read_entity(struct gmsh *gmsh, int dimensions, bool partitioned)
{
    struct scanner *scanner = &gmsh->scanner;
    const int32_t entity = scan_int(scanner, "an entity's number");
    bool inherits = true; /* a cut between partitions carries the groups of the cells around it */
    if (partitioned) {
        inherits = scan_int(scanner, "its parent's dimension") == dimensions;
        scan_int(scanner, "its parent's number");
        skip_ints(scanner, scan_count(scanner, "partitions"));
    }
    for (int i = 0; i < (dimensions ? 6 : 3); i++)
        scan_real(scanner, "a coordinate");
    for (int64_t left = scan_count(scanner, "physical groups"); left > 0 && scanning(scanner); left--) {
        if (!make_room(&gmsh->memberships, gmsh->membership_count, sizeof *gmsh->memberships))
            return NO_MEMORY_FOR_MESH;
        gmsh->memberships[gmsh->membership_count] =
            (struct membership){dimensions, entity, abs(scan_int(scanner, "a group's number"))};
        gmsh->membership_count += inherits;
    }
    if (dimensions)
        skip_ints(scanner, scan_count(scanner, "bounding entities"));
    scan_to_word(scanner);
    return YOKE_OK;
}

static yoke_status read_entity_lists(struct gmsh *gmsh, bool partitioned)
{
    struct scanner *scanner = &gmsh->scanner;
    int64_t counts[4];
    for (int dimensions = 0; dimensions < 4; dimensions++)
        counts[dimensions] = scan_count(scanner, "entities");
    scan_end_of_record(scanner);
    for (int dimensions = 0; dimensions < 4; dimensions++)
        for (int64_t i = 0; i < counts[dimensions] && scanning(scanner); i++)
            YOKE_TRY(read_entity(gmsh, dimensions, partitioned));
    if (gmsh->memberships)
        qsort(gmsh->memberships, gmsh->membership_count, sizeof *gmsh->memberships, compare_memberships);
    return YOKE_OK;
}

yoke_status read_entities(struct gmsh *gmsh)
{
    scan_to_data(&gmsh->scanner);
    return read_entity_lists(gmsh, false);
}

yoke_status read_partitioned_entities(struct gmsh *gmsh)
{
    struct scanner *scanner = &gmsh->scanner;
    scan_to_data(scanner);
    scan_size(scanner, "the number of partitions");
    scan_to_word(scanner);
    skip_ints(scanner, 2 * scan_count(scanner, "ghost entities"));
    scan_to_word(scanner);
    return read_entity_lists(gmsh, true);
}

static struct element scan_type(struct scanner *scanner)
{
    const uint32_t number = scan_int(scanner, "an element's type");
    if (number >= sizeof element_types / sizeof *element_types || !element_types[number].nodes) {
        scanner_fail(scanner, "element type %d is not one of Gmsh's ordinary shapes of order 1 to 5",
                     (int)number);
        return (struct element){.shape = POINT};
    }
    const int shape = element_types[number].shape;
    return (struct element){shape, element_types[number].nodes,
                            .dimensions = shape < POINT ? shapes[shape].dimensions : shape - POINT,
                            .corner_count = shape < POINT ? shapes[shape].corners : shape - POINT + 1};
}

static inline void scan_corners(struct gmsh *gmsh, struct element *element)
{
    for (int i = 0; i < element->corner_count; i++)
        element->corners[i] = scan_node(gmsh);
    for (int i = element->corner_count; i < element->nodes; i++)
        scan_size(&gmsh->scanner, "a node's number");
    scan_end_of_record(&gmsh->scanner);
}

/* Format 2 repeats an element for each physical group that it is in. */
static bool repeats_last_cell(const yoke_mesh *mesh, const struct element *element)
{
    const int32_t *last = mesh->cells ? mesh->cell_corners + mesh->corner_start[mesh->cells - 1] : NULL;
    return last && last[0] == element->corners[0] && mesh->cell_shape[mesh->cells - 1] == element->shape &&
           memcmp(last, element->corners, element->corner_count * sizeof *last) == 0;
}

/* Surface elements pass for cells, and lines for patches, until the first volume element. */
static inline yoke_status add_element(struct gmsh *gmsh, const struct element *element,
                                      const struct membership *groups, int64_t group_count)
{
    struct draft *draft = gmsh->draft;
    YOKE_TRY(gmsh->scanner.status);
    if (element->dimensions > draft->mesh->dimensions) {
        draft->mesh->dimensions = element->dimensions;
        draft->mesh->cells = 0;
    }
    const int below = draft->mesh->dimensions - element->dimensions;
    for (int64_t i = 0;
         i < group_count && below <= 1 && (element->dimensions == 1 || element->dimensions == 2); i++)
        YOKE_TRY(draft_add_patch(draft, element->corner_count, element->corners, groups[i].physical));
    if (below > 0 || element->dimensions < 2 ||
        (gmsh->version == 2 && repeats_last_cell(draft->mesh, element)))
        return YOKE_OK;
    return draft_add_cell(draft, element->shape, element->corners, element->tag, element->entity);
}

/* The physical group, the entity, and perhaps more. */
static yoke_status read_tagged_element(struct gmsh *gmsh, struct element *element, int32_t tags)
{
    struct scanner *scanner = &gmsh->scanner;
    const struct membership group = {.physical = tags > 0 ? abs(scan_int(scanner, "a group's number")) : 0};
    element->entity = tags > 1 ? scan_int(scanner, "an entity's number") : 0;
    for (int32_t i = 2; i < tags && scanning(scanner); i++)
        scan_int(scanner, "a partition's number");
    scan_corners(gmsh, element);
    return add_element(gmsh, element, &group, group.physical != 0);
}

static yoke_status read_element_list(struct gmsh *gmsh)
{
    struct scanner *scanner = &gmsh->scanner;
    scan_to_word(scanner);
    int64_t left = scan_count(scanner, "elements");
    scan_to_data(scanner);
    for (; left > 0 && !scanner->binary; left--) {
        const int64_t tag = scan_size(scanner, "an element's number");
        struct element element = scan_type(scanner);
        element.tag = tag;
        YOKE_TRY(read_tagged_element(gmsh, &element, scan_int(scanner, "the number of tags")));
    }
    while (left > 0 && scanning(scanner)) {
        struct element element = scan_type(scanner);
        const int64_t count = scan_count(scanner, "elements");
        const int32_t tags = scan_int(scanner, "the number of tags");
        for (int64_t i = 0; i < count; i++, left--) {
            element.tag = scan_size(scanner, "an element's number");
            YOKE_TRY(read_tagged_element(gmsh, &element, tags));
        }
    }
    return YOKE_OK;
}

static yoke_status read_element_block(struct gmsh *gmsh)
{
    struct scanner *scanner = &gmsh->scanner;
    struct membership key = {.dimensions = scan_int(scanner, "a dimension")};
    key.entity = scan_int(scanner, "an entity's number");
    struct element element = scan_type(scanner);
    element.entity = key.entity;
    const int64_t count = scan_count(scanner, "elements");
    scan_end_of_record(scanner);
    const struct membership *all = gmsh->memberships;
    const struct membership *first =
        all ? bsearch(&key, all, gmsh->membership_count, sizeof key, compare_memberships) : NULL;
    while (first && first > all && compare_memberships(first - 1, &key) == 0)
        first--;
    int64_t groups = 0;
    while (first && first + groups < all + gmsh->membership_count &&
           compare_memberships(first + groups, &key) == 0)
        groups++;
    for (int64_t i = 0; i < count; i++) {
        element.tag = scan_size(scanner, "an element's number");
        scan_corners(gmsh, &element);
        YOKE_TRY(add_element(gmsh, &element, first, groups));
    }
    return YOKE_OK;
}

static yoke_status read_element_blocks(struct gmsh *gmsh)
{
    struct scanner *scanner = &gmsh->scanner;
    scan_to_data(scanner);
    int64_t left = scan_count(scanner, "blocks");
    scan_count(scanner, "elements");
    scan_size(scanner, "the lowest element's number");
    scan_size(scanner, "the highest element's number");
    for (scan_end_of_record(scanner); left > 0 && scanning(scanner); left--)
        YOKE_TRY(read_element_block(gmsh));
    return YOKE_OK;
}

yoke_status read_elements(struct gmsh *gmsh)
{
    struct draft *draft = gmsh->draft;
    YOKE_TRY(gmsh->version == 4 ? read_element_blocks(gmsh) : read_element_list(gmsh));
    int64_t kept = 0; /* patches that can be faces */
    for (int64_t i = 0; i < draft->patch_count; i++)
        if ((draft->patches[i].corners[2] >= 0) == (draft->mesh->dimensions == 3))
            draft->patches[kept++] = draft->patches[i];
    draft->patch_count = kept;
    return YOKE_OK;
}
