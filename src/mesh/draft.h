/* A mesh as a file or the box lists it, before its cells are measured and its faces found. */
#ifndef YOKE_MESH_DRAFT_H
#define YOKE_MESH_DRAFT_H

#include "src/io/threads.h"
#include "src/mesh/shapes.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_GROUPS = 10000, MAX_TRANSLATIONS = 64, THREAD_CELLS = 10000 };

/* An element that puts a face into a physical group. */
struct patch {
    int32_t corners[4]; /* -1 after the last */
    int32_t physical;
};

struct physical_name {
    int dimensions;
    int32_t physical;
    char *text;
};

/* Of the file's $Periodic: the translations, and whether each point is in any pair. */
struct yoke_mesh_links {
    int translation_count;
    double translations[MAX_TRANSLATIONS][3];
    bool *paired; /* NULL: the file lists no pairs */
};

/* Start from draft_open. Of `mesh`, the points and the cells' shapes, corners and tags are filled in. */
struct draft {
    const char *source; /* starts each message */
    yoke_mesh *mesh;
    int32_t *cell_entity; /* cells of one entity must run the same way round */
    int64_t cell_room, corner_room;
    int64_t patch_count, name_count;
    struct patch *patches;
    struct physical_name *names;
    int unnamed_group; /* for faces with no patch */
};

#define BAD_MESH(draft, format, ...) \
    YOKE_FAIL(YOKE_ERROR_INPUT, "%s: " format, (draft)->source, ##__VA_ARGS__)
#define NO_MEMORY_FOR_MESH YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory for the mesh")

/* Sets the pointer that `array` points to, keeping its contents. On failure it stays as it was. */
bool resize_array(void *array, int64_t count, size_t element_bytes);
#define RESIZE(array, count) resize_array(&(array), (count), sizeof *(array))

/* Call draft_finish whether or not this succeeds. */
yoke_status draft_open(const char *source, struct draft *draft);
/* Makes room for so many more cells, or refuses them. */
yoke_status draft_reserve(struct draft *draft, int64_t cells, int64_t corners);
yoke_status draft_add_cell(struct draft *draft, yoke_cell_shape shape, const int32_t *corners, int64_t tag,
                           int32_t entity);
yoke_status draft_add_patch(struct draft *draft, int count, const int32_t *corners, int32_t physical);
yoke_status draft_add_name(struct draft *draft, int dimensions, int32_t physical, const char *name,
                           size_t length);
/* If `status` is YOKE_OK, completes the mesh and hands it over. Frees all else. */
yoke_status draft_finish(struct draft *draft, yoke_status status, yoke_mesh **mesh);

/* The stages of draft_finish. The second turns each patch's `physical` into a group of the mesh, and counts
 * them in its `faces`. */
yoke_status measure_cells(struct draft *draft);
yoke_status name_groups(struct draft *draft);
yoke_status find_faces(struct draft *draft);

#endif
