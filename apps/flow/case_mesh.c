/* Makes a flow case's mesh, and fits the case's boundaries, values and probes to it. */
#include "case_keys.h"

#include <yoke/table.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROBES = 100000 };

/* Puts the place of the key before the message of a call that failed. */
static yoke_status at_line(const struct flow_case *flow_case, int line, yoke_status status)
{
    if (status != YOKE_OK)
        yoke_error_set("%s:%d: %s", flow_case->path, line, yoke_error_message());
    return status;
}

static struct name_list list_groups(const yoke_mesh *mesh)
{
    struct name_list list = {0};
    for (int group = 0; group < mesh->group_count; group++)
        list_name(&list, mesh->groups[group].name);
    return list;
}

static yoke_status find_group(const struct flow_case *flow_case, const yoke_mesh *mesh, const char *name,
                              int line, int *group)
{
    for (*group = 0; *group < mesh->group_count; ++*group)
        if (strcmp(mesh->groups[*group].name, name) == 0)
            return YOKE_OK;
    return BAD_CASE(flow_case, line, "the mesh has no boundary '%.300s'; its groups are %s", name,
                    list_groups(mesh).text);
}

/* Puts each boundary at its group's place. A group with none gets a periodic one, of line 0. */
static yoke_status order_boundaries(struct flow_case *flow_case, const yoke_mesh *mesh)
{
    struct boundary *given = flow_case->boundaries, *ordered = calloc(mesh->group_count, sizeof *ordered);
    if (!ordered)
        return NO_MEMORY_FOR_CASE;
    for (int i = 0, group; i < flow_case->boundary_count; i++) {
        if (find_group(flow_case, mesh, given[i].name, given[i].line, &group) != YOKE_OK) {
            free(ordered);
            return YOKE_ERROR_INPUT;
        }
        ordered[group] = given[i];
    }
    free(given);
    flow_case->boundaries = ordered;
    flow_case->boundary_count = mesh->group_count;
    for (int group = 0; group < mesh->group_count; group++)
        if (!ordered[group].name) {
            ordered[group] = (struct boundary){strdup(mesh->groups[group].name), .type = BOUNDARY_PERIODIC};
            if (!ordered[group].name)
                return NO_MEMORY_FOR_CASE;
        }
    return YOKE_OK;
}

static yoke_status join_partner(const struct flow_case *flow_case, yoke_mesh *mesh, int group)
{
    const struct boundary *boundary = &flow_case->boundaries[group];
    const int line = key_line(boundary->notes, "boundary", "partner");
    int partner;
    YOKE_TRY(find_group(flow_case, mesh, boundary->partner, line, &partner));
    const struct boundary *other = &flow_case->boundaries[partner];
    if (partner == group)
        return BAD_CASE(flow_case, line, "'%s' cannot be its own partner", boundary->name);
    if (other->type != BOUNDARY_PERIODIC || (other->partner && strcmp(other->partner, boundary->name) != 0))
        return BAD_CASE(flow_case, line, "the partner '%s' has another condition, on line %d", other->name,
                        other->line);
    return at_line(flow_case, line, yoke_mesh_join_groups(mesh, group, partner));
}

static yoke_status join_periodic(const struct flow_case *flow_case, yoke_mesh *mesh)
{
    for (int group = 0; group < mesh->group_count; group++)
        if (flow_case->boundaries[group].partner)
            YOKE_TRY(join_partner(flow_case, mesh, group));
    bool *chosen = calloc(flow_case->boundary_count + 1, sizeof *chosen);
    if (!chosen)
        return NO_MEMORY_FOR_CASE;
    for (int group = 0; group < flow_case->boundary_count; group++)
        chosen[group] = flow_case->boundaries[group].type == BOUNDARY_PERIODIC;
    const yoke_status status = yoke_mesh_join_periodic(mesh, chosen);
    free(chosen);
    return status;
}

static yoke_status check_group(const struct flow_case *flow_case, const yoke_mesh *mesh, int number)
{
    const struct boundary *boundary = &flow_case->boundaries[number];
    const yoke_mesh_group *group = &mesh->groups[number];
    if (boundary->type != BOUNDARY_PERIODIC && !group->faces)
        return BAD_CASE(flow_case, boundary->line, "'%s' is periodic under [mesh], so it takes no condition",
                        group->name);
    if (boundary->type != BOUNDARY_PERIODIC || !group->faces)
        return YOKE_OK;
    const double *at = mesh->face_centroid[group->first_face];
    if (boundary->line)
        return BAD_CASE(
            flow_case, boundary->line,
            "the mesh does not pair the face of '%s' at (%g, %g, %g) with one of a periodic group by a "
            "translation. Name its 'partner'; the groups are %s",
            group->name, at[0], at[1], at[2], list_groups(mesh).text);
    return YOKE_FAIL(
        YOKE_ERROR_INPUT,
        "%s: the boundary '%s', with a face at (%g, %g, %g), has no condition: add [boundary %s]. The "
        "mesh's groups are %s",
        flow_case->path, group->name, at[0], at[1], at[2], group->name, list_groups(mesh).text);
}

static yoke_status check_formula(const struct flow_case *flow_case, const struct key *key,
                                 const struct formula *formula, const double (*at)[3], int64_t count)
{
    for (int64_t i = 0; i < count && formula->program && (i == 0 || formula->varies_in_space); i++) {
        const double value = formula_value(formula, at[i], 0);
        if (!isfinite(value))
            return BAD_CASE(flow_case, formula->line, "%s is %s at (%g, %g, %g) at t = 0", key->name,
                            isnan(value) ? "not a number" : "infinite", at[i][0], at[i][1], at[i][2]);
    }
    return YOKE_OK;
}

/* Those of one boundary, or with NULL the others, at the positions where they apply. */
static yoke_status check_formulas(const struct flow_case *flow_case, const struct boundary *boundary,
                                  int dimensions, const double (*at)[3], int64_t count)
{
    const char *record = boundary ? (const char *)boundary : (const char *)flow_case;
    for (const struct key *key = case_keys; key->name; key++)
        for (int i = 0; i < formula_count(key) && is_boundary_key(key) == (boundary != NULL); i++) {
            const struct formula *formula = (const struct formula *)(record + key->offset) + i;
            if (i >= dimensions && (formula->program || formula->constant != 0))
                return BAD_CASE(flow_case, formula->line, "the mesh is 2D, so the z part of %s must be 0",
                                key->name);
            YOKE_TRY(check_formula(flow_case, key, formula, at, count));
        }
    return YOKE_OK;
}

static yoke_status complete_output(struct flow_case *flow_case, const yoke_mesh *mesh)
{
    const int axis = flow_case->output.slice_axis;
    const double position = flow_case->output.slice_position;
    if (!flow_case->output.reference_area)
        flow_case->output.reference_area = mesh->dimensions == 2 ? flow_case->output.reference_length : 1;
    if (mesh->dimensions == 2 && axis < 2)
        return BAD_CASE(flow_case, key_line(flow_case->notes, "output", "slice"),
                        "the mesh is 2D, so its slice is z or none");
    if (mesh->dimensions == 3 && axis != NO_SLICE &&
        (position < mesh->low[axis] || position > mesh->high[axis]))
        return BAD_CASE(flow_case, key_line(flow_case->notes, "output", "slice_position"),
                        "the slice misses the mesh, where %c runs from %g to %g", 'x' + axis, mesh->low[axis],
                        mesh->high[axis]);
    return YOKE_OK;
}

static yoke_status place_probes(struct flow_case *flow_case, const yoke_mesh *mesh, const yoke_table *table,
                                int columns)
{
    const char *path = flow_case->output.probes;
    const int64_t count = yoke_table_rows(table);
    if (count > MAX_PROBES)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: has %" PRId64 " probes, and the limit is %d", path, count,
                         MAX_PROBES);
    double(*at)[3] = flow_case->probe_positions = calloc(count, sizeof *at);
    if (!at || !(flow_case->probe_cells = calloc(count, sizeof *flow_case->probe_cells)))
        return NO_MEMORY_FOR_CASE;
    flow_case->probe_count = count;
    for (int64_t i = 0; i < count; i++)
        for (int axis = 0; axis < columns; axis++)
            at[i][axis] = yoke_table_number(table, i, axis);
    YOKE_TRY(yoke_mesh_locate(mesh, count, at, flow_case->probe_cells));
    for (int64_t i = 0; i < count; i++)
        if (flow_case->probe_cells[i] < 0)
            return YOKE_FAIL(
                YOKE_ERROR_INPUT,
                "%s:%" PRId64
                ": the probe at (%g, %g, %g) is in no cell; the mesh spans (%g, %g, %g) to (%g, %g, %g)",
                path, yoke_table_line(table, i), at[i][0], at[i][1], at[i][2], mesh->low[0], mesh->low[1],
                mesh->low[2], mesh->high[0], mesh->high[1], mesh->high[2]);
    return YOKE_OK;
}

/* A 2D case has no use for z. */
static yoke_status read_probes(struct flow_case *flow_case, const yoke_mesh *mesh)
{
    static const yoke_column columns[] = {{.name = "x"}, {.name = "y"}, {.name = "z"}};
    yoke_table *table = NULL;
    int count = 3;
    yoke_status status = yoke_table_read(flow_case->output.probes, columns, count, &table);
    if (status != YOKE_OK && mesh->dimensions == 2)
        status = yoke_table_read(flow_case->output.probes, columns, --count, &table);
    if (status == YOKE_OK)
        status = place_probes(flow_case, mesh, table, count);
    yoke_table_free(table);
    return status;
}

static yoke_status fit(struct flow_case *flow_case, yoke_mesh *mesh)
{
    YOKE_TRY(order_boundaries(flow_case, mesh));
    YOKE_TRY(join_periodic(flow_case, mesh));
    for (int i = 0; i < mesh->group_count; i++) {
        YOKE_TRY(check_group(flow_case, mesh, i));
        YOKE_TRY(check_formulas(flow_case, &flow_case->boundaries[i], mesh->dimensions,
                                mesh->face_centroid + mesh->groups[i].first_face, mesh->groups[i].faces));
    }
    YOKE_TRY(check_formulas(flow_case, NULL, mesh->dimensions, mesh->cell_centroid, mesh->cells));
    if (mesh->dimensions == 2 && flow_case->temperature.gravity[2] != 0)
        return BAD_CASE(flow_case, key_line(flow_case->notes, "temperature", "gravity"),
                        "the mesh is 2D, so the z part of gravity must be 0");
    YOKE_TRY(complete_output(flow_case, mesh));
    return flow_case->output.probes ? read_probes(flow_case, mesh) : YOKE_OK;
}

yoke_status flow_case_make_mesh(struct flow_case *flow_case, yoke_mesh **mesh)
{
    YOKE_TRY(flow_case->mesh.file ? yoke_mesh_read(flow_case->mesh.file, mesh)
                                  : at_line(flow_case, key_line(flow_case->notes, "mesh", "cells"),
                                            yoke_mesh_create_box(&flow_case->mesh.box, mesh)));
    const yoke_status status = fit(flow_case, *mesh);
    if (status != YOKE_OK) {
        yoke_mesh_free(*mesh);
        *mesh = NULL;
    }
    return status;
}
