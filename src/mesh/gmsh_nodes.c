/* Reads a Gmsh file's nodes, and the periodic pairs among them. */
#include "src/mesh/gmsh.h"

static int compare_nodes(const void *a, const void *b)
{
    const int64_t first = ((const struct node *)a)->tag, second = ((const struct node *)b)->tag;
    return (first > second) - (first < second);
}

int32_t find_sparse_node(const struct gmsh *gmsh, int64_t tag)
{
    const struct node *node = bsearch(&(struct node){.tag = tag}, gmsh->nodes, gmsh->draft->mesh->points,
                                      sizeof *node, compare_nodes);
    return node ? node->point : -1;
}

static yoke_status refuse_twice(const struct gmsh *gmsh, int64_t tag)
{
    return BAD_MESH(gmsh->draft, "node %" PRId64 " is in $Nodes twice", tag);
}

static yoke_status index_nodes(struct gmsh *gmsh)
{
    const int64_t count = gmsh->draft->mesh->points;
    int64_t low = INT64_MAX, high = 0;
    bool counts_on = true;
    for (const struct node *node = gmsh->nodes; node < gmsh->nodes + count; node++) {
        low = node->tag < low ? node->tag : low;
        high = node->tag > high ? node->tag : high;
        counts_on &= node->tag - node->point == gmsh->nodes[0].tag;
    }
    gmsh->first_tag = low;
    gmsh->tag_range = count ? high - low + 1 : 0;
    if (gmsh->tag_range > 8 * count) {
        qsort(gmsh->nodes, count, sizeof *gmsh->nodes, compare_nodes);
        for (int64_t i = 1; i < count; i++)
            if (gmsh->nodes[i].tag == gmsh->nodes[i - 1].tag)
                return refuse_twice(gmsh, gmsh->nodes[i].tag);
        return YOKE_OK;
    }
    if (!counts_on) {
        if (!RESIZE(gmsh->point_of_tag, gmsh->tag_range))
            return NO_MEMORY_FOR_MESH;
        memset(gmsh->point_of_tag, -1, gmsh->tag_range * sizeof *gmsh->point_of_tag);
        for (const struct node *node = gmsh->nodes; node < gmsh->nodes + count; node++) {
            if (gmsh->point_of_tag[node->tag - low] >= 0)
                return refuse_twice(gmsh, node->tag);
            gmsh->point_of_tag[node->tag - low] = node->point;
        }
    }
    free(gmsh->nodes);
    gmsh->nodes = NULL;
    return YOKE_OK;
}

static void read_tag(struct gmsh *gmsh, int64_t point)
{
    const int64_t tag = scan_size(&gmsh->scanner, "a node's number");
    if (tag < 0 || tag == INT64_MAX)
        scanner_fail(&gmsh->scanner, "a node cannot have the number %" PRId64, tag);
    gmsh->nodes[point] = (struct node){tag, point};
}

static void read_position(struct gmsh *gmsh, int64_t point, int parameters)
{
    struct scanner *scanner = &gmsh->scanner;
    for (int axis = 0; axis < 3; axis++) {
        const double value = gmsh->draft->mesh->point[point][axis] = scan_real(scanner, "a coordinate");
        if (!(fabs(value) <= 1e30))
            scanner_fail(scanner, "node %" PRId64 " has the coordinate %g", gmsh->nodes[point].tag, value);
    }
    for (int i = 0; i < parameters && scanning(scanner); i++)
        scan_real(scanner, "a parametric coordinate");
    scan_end_of_record(scanner);
}

static void read_node_list(struct gmsh *gmsh, int64_t count)
{
    scan_to_data(&gmsh->scanner);
    for (int64_t point = 0; point < count && scanning(&gmsh->scanner); point++) {
        read_tag(gmsh, point);
        read_position(gmsh, point, 0);
    }
}

static void read_node_blocks(struct gmsh *gmsh, int64_t blocks, int64_t count)
{
    struct scanner *scanner = &gmsh->scanner;
    scan_size(scanner, "the lowest node's number");
    scan_size(scanner, "the highest node's number");
    scan_end_of_record(scanner);
    int64_t first = 0;
    for (; blocks > 0 && scanning(scanner); blocks--) {
        const int32_t dimensions = scan_int(scanner, "a dimension");
        scan_int(scanner, "an entity's number");
        const bool parametric = scan_int(scanner, "0 or 1");
        const int64_t end = first + scan_count(scanner, "nodes");
        if (end > count)
            scanner_fail(scanner, "the blocks hold more than the %" PRId64 " nodes that $Nodes states",
                         count);
        scan_end_of_record(scanner);
        for (int64_t point = first; point < end && scanning(scanner); point++) {
            read_tag(gmsh, point);
            scan_to_word(scanner);
        }
        for (; first < end && scanning(scanner); first++)
            read_position(gmsh, first, parametric ? dimensions : 0);
    }
    if (first < count)
        scanner_fail(scanner, "the blocks hold %" PRId64 " nodes, but $Nodes states %" PRId64, first, count);
}

yoke_status read_nodes(struct gmsh *gmsh)
{
    struct scanner *scanner = &gmsh->scanner;
    yoke_mesh *mesh = gmsh->draft->mesh;
    if (mesh->point)
        scanner_fail(scanner, "this is a second $Nodes; save the mesh as one");
    if (gmsh->version == 4)
        scan_to_data(scanner);
    scan_to_word(scanner);
    const int64_t blocks = gmsh->version == 4 ? scan_count(scanner, "blocks") : 0;
    const int64_t count = scan_count(scanner, "nodes");
    if (count > YOKE_MESH_MAX_CELLS)
        scanner_fail(scanner, "%" PRId64 " nodes are more than the limit of %d", count, YOKE_MESH_MAX_CELLS);
    YOKE_TRY(scanner->status);
    if (!RESIZE(mesh->point, count) || !RESIZE(gmsh->nodes, count))
        return NO_MEMORY_FOR_MESH;
    if (gmsh->version == 4)
        read_node_blocks(gmsh, blocks, count);
    else
        read_node_list(gmsh, count);
    YOKE_TRY(scanner->status);
    mesh->points = count;
    return index_nodes(gmsh);
}

static bool same_translation(const double a[3], const double b[3])
{
    double difference[3];
    subtract(a, b, difference);
    return norm(difference) <= 1e-6 * norm(a);
}

/* A 4 x 4 matrix, row by row. False if there is none, or it also turns. */
static bool read_transform(struct gmsh *gmsh, double translation[3])
{
    struct scanner *scanner = &gmsh->scanner;
    const int64_t count =
        gmsh->version == 4 ? scan_count(scanner, "values") : scan_keyword(scanner, "Affine") * 16;
    bool translates = count == 16;
    for (int64_t i = 0; i < count && scanning(scanner); i++) {
        scan_to_word(scanner);
        const double value = scan_real(scanner, "a value of the transform");
        if (i < 12 && i % 4 == 3)
            translation[i / 4] = value;
        else
            translates &= fabs(value - (i % 5 == 0)) < 1e-9;
    }
    scan_to_word(scanner);
    return translates;
}

/* Where the file lists the pairs, they decide. */
static yoke_status read_link(struct gmsh *gmsh)
{
    struct scanner *scanner = &gmsh->scanner;
    const yoke_mesh *mesh = gmsh->draft->mesh;
    struct yoke_mesh_links *links = mesh->links;
    const int32_t dimensions = scan_int(scanner, "a dimension");
    scan_int(scanner, "an entity's number");
    scan_int(scanner, "its master's number");
    scan_end_of_record(scanner);
    double translation[3] = {0}, offset[3];
    bool translates = read_transform(gmsh, translation);
    const int64_t pairs = scan_count(scanner, "pairs");
    scan_end_of_record(scanner);
    for (int64_t pair = 0; pair < pairs; pair++) {
        const int32_t copy = scan_node(gmsh), master = scan_node(gmsh);
        scan_end_of_record(scanner);
        YOKE_TRY(scanner->status);
        if (!links->paired && !(links->paired = calloc(mesh->points, sizeof *links->paired)))
            return NO_MEMORY_FOR_MESH;
        links->paired[copy] = links->paired[master] = true;
        subtract(mesh->point[copy], mesh->point[master], pair ? offset : translation);
        translates = !pair || (translates && same_translation(translation, offset));
    }
    for (int i = 0; i < links->translation_count; i++)
        translates &= !same_translation(links->translations[i], translation);
    if (!translates || dimensions != mesh->dimensions - 1)
        return YOKE_OK;
    if (links->translation_count == MAX_TRANSLATIONS)
        scanner_fail(scanner, "there are more than the limit of %d periodic translations", MAX_TRANSLATIONS);
    else
        memcpy(links->translations[links->translation_count++], translation, sizeof translation);
    return YOKE_OK;
}

/* Format 2 has it as text even in a binary file. */
yoke_status read_periodic(struct gmsh *gmsh)
{
    struct scanner *scanner = &gmsh->scanner;
    if (gmsh->version == 4)
        scan_to_data(scanner);
    scan_to_word(scanner);
    int64_t left = scan_count(scanner, "periodic links");
    for (scan_end_of_record(scanner); left > 0 && scanning(scanner); left--)
        YOKE_TRY(read_link(gmsh));
    return YOKE_OK;
}
