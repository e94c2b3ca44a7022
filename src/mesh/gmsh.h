/* What the readers of a Gmsh file's sections share. */
#ifndef YOKE_MESH_GMSH_H
#define YOKE_MESH_GMSH_H

#include "src/mesh/draft.h"
#include "src/mesh/scanner.h"

struct node {
    int64_t tag;
    int32_t point;
};

/* That an entity is in a physical group. */
struct membership {
    int32_t dimensions, entity, physical;
};

struct gmsh {
    struct scanner scanner;
    struct draft *draft;
    int version; /* 2 or 4; 0 before $MeshFormat */

    /* Tags that count on from `first_tag` need no table. Others have one, or if they are sparse a sorted
     * list. */
    int64_t first_tag, tag_range;
    int32_t *point_of_tag;
    struct node *nodes;

    int64_t membership_count;
    struct membership *memberships; /* sorted */
};

int32_t find_sparse_node(const struct gmsh *gmsh, int64_t tag);

/* Takes a node's tag, and returns its point. */
static inline int32_t scan_node(struct gmsh *gmsh)
{
    const int64_t tag = scan_size(&gmsh->scanner, "a node's number");
    const uint64_t offset = (uint64_t)tag - gmsh->first_tag;
    int32_t point = -1;
    if (offset < (uint64_t)gmsh->tag_range)
        point = gmsh->nodes          ? find_sparse_node(gmsh, tag)
                : gmsh->point_of_tag ? gmsh->point_of_tag[offset]
                                     : (int32_t)offset;
    if (point >= 0)
        return point;
    scanner_fail(&gmsh->scanner, "node %" PRId64 " is not in $Nodes", tag);
    return 0;
}

/* Each starts after the section's name and stops before its end. A fault of the text is left in the scanner.
 */
yoke_status read_nodes(struct gmsh *gmsh);
yoke_status read_periodic(struct gmsh *gmsh);
yoke_status read_entities(struct gmsh *gmsh);
yoke_status read_partitioned_entities(struct gmsh *gmsh);
yoke_status read_elements(struct gmsh *gmsh);

#endif
