/* The targets for files that users bring, each with the properties of a valid result. */
#include "tests/fuzz/target.h"

#include "apps/flow/case.h"
#include "apps/shared.h"
#include "src/io/paje.h"

#include <yoke/image.h>
#include <yoke/matrix_market.h>
#include <yoke/table.h>
#include <yoke/trace.h>

#include <math.h>
#include <string.h>

/* The two types agree, but for rounding. */
yoke_status read_npy(const char *path)
{
    SCOPED_ARRAY wide = {0};
    SCOPED_ARRAY narrow = {0};
    YOKE_TRY(yoke_array_read(path, YOKE_FLOAT64, &wide));
    holds(yoke_array_read(path, YOKE_FLOAT32, &narrow) == YOKE_OK);
    holds(yoke_shape_count(&wide.shape) == yoke_shape_count(&narrow.shape));
    for (int64_t i = 0; i < yoke_shape_count(&wide.shape); i++) {
        const float expected = (float)((double *)wide.data)[i], actual = ((float *)narrow.data)[i];
        holds(actual == expected || (isnan(actual) && isnan(expected)));
    }
    return YOKE_OK;
}

static void check_csr(const yoke_csr *csr)
{
    const int32_t *starts = csr->row_starts, *columns = csr->column_indices;
    holds(starts[0] == 0);
    for (int64_t row = 0; row < csr->rows; row++) {
        holds(starts[row] <= starts[row + 1]);
        for (int32_t i = starts[row]; i < starts[row + 1]; i++)
            holds(columns[i] > (i > starts[row] ? columns[i - 1] : -1) && columns[i] < csr->columns &&
                  isfinite(csr->values[i]));
    }
}

yoke_status read_matrix(const char *path)
{
    SCOPED_ARRAY vector = {0};
    const bool is_vector = yoke_array_read_vector(path, &vector) == YOKE_OK;
    for (int64_t i = 0; is_vector && i < vector.shape.size[0]; i++)
        holds(isfinite(((double *)vector.data)[i]));
    yoke_csr csr;
    const yoke_status status = yoke_csr_read(path, &csr);
    if (status == YOKE_OK)
        check_csr(&csr);
    yoke_csr_free(&csr);
    return is_vector ? YOKE_OK : status;
}

yoke_status read_table(const char *path)
{
    static const yoke_column columns[] = {
        {"x", YOKE_COLUMN_NUMBER}, {"y", YOKE_COLUMN_NUMBER}, {"z", YOKE_COLUMN_TEXT}};
    yoke_table *table;
    YOKE_TRY(yoke_table_read(path, columns, 3, &table));
    holds(yoke_table_rows(table) > 0);
    for (int64_t row = 0; row < yoke_table_rows(table); row++) {
        json_auto_t *utf8 = json_string(yoke_table_text(table, row, 2));
        holds(utf8 && isfinite(yoke_table_number(table, row, 0)) &&
              isfinite(yoke_table_number(table, row, 1)));
        holds(yoke_table_line(table, row) > (row ? yoke_table_line(table, row - 1) : 1));
    }
    yoke_table_free(table);
    return YOKE_OK;
}

/* A stack is named, and a frame in text is found through its folder. */
yoke_status read_frames(const char *path)
{
    SCOPED_ARRAY frames = {0};
    if (yoke_frames_read(path, &frames) == YOKE_OK)
        return YOKE_OK;
    YOKE_TRY(yoke_frames_read(format_path("%.*s", (int)strcspn(path, "/"), path).text, &frames));
    holds(frames.shape.rank == 3 && frames.shape.size[0] == 1 && yoke_shape_count(&frames.shape) > 0);
    return YOKE_OK;
}

static void check_mesh_faces(const yoke_mesh *mesh)
{
    int64_t grouped = mesh->inner_faces;
    for (int group = 0; group < mesh->group_count; grouped += mesh->groups[group++].faces)
        holds(mesh->groups[group].first_face == grouped);
    holds(grouped == mesh->faces);
    for (int64_t face = 0; face < mesh->faces; face++) {
        const double *area = mesh->face_area[face];
        holds(mesh->face_owner[face] >= 0 && mesh->face_owner[face] < mesh->cells);
        holds((mesh->face_neighbour[face] >= 0) == (face < mesh->inner_faces));
        holds(mesh->face_neighbour[face] < mesh->cells && isfinite(area[0] + area[1] + area[2]));
    }
}

static void check_mesh(const yoke_mesh *mesh)
{
    check_mesh_faces(mesh);
    for (int64_t cell = 0; cell < mesh->cells; cell++)
        holds(mesh->cell_volume[cell] > 0 && isfinite(mesh->cell_volume[cell]));
    holds(yoke_mesh_assess(mesh).volume > 0);
    int64_t found;
    holds(yoke_mesh_locate(mesh, 1, mesh->cell_centroid, &found) == YOKE_OK && found < mesh->cells);
}

yoke_status read_gmsh(const char *path)
{
    yoke_mesh *mesh;
    YOKE_TRY(yoke_mesh_read(path, &mesh));
    /* Joining may fail, and must then leave the mesh whole. */
    yoke_mesh_join_periodic(mesh, NULL);
    if (mesh->group_count > 1)
        yoke_mesh_join_groups(mesh, 0, 1);
    check_mesh(mesh);
    yoke_mesh_free(mesh);
    return YOKE_OK;
}

static void merge_two_ranks(const char *path)
{
    FILE *stream = fopen("/dev/null", "we");
    holds(stream);
    struct paje_merger *merger = paje_merger_create(stream, 2);
    double meeting_ms;
    if (paje_meeting_time(path, &meeting_ms) == YOKE_OK && paje_merger_add(merger, path, 0) == YOKE_OK)
        holds(paje_merger_add(merger, path, 1.5) == YOKE_OK);
    paje_merger_free(merger);
    fclose(stream);
}

yoke_status read_paje(const char *path)
{
    merge_two_ranks(path);
    yoke_trace trace;
    YOKE_TRY(yoke_trace_read(path, &trace));
    for (int64_t i = 0; i < trace.task_count; i++) {
        const yoke_trace_task *task = &trace.tasks[i];
        holds(task->worker < trace.worker_count && task->kernel < trace.kernel_count);
        json_auto_t *utf8 = json_pack("[ss]", trace.workers[task->worker], trace.kernels[task->kernel].name);
        holds(utf8 && task->start_seconds <= task->end_seconds);
    }
    yoke_trace_free(&trace);
    return YOKE_OK;
}

/* A case that names other files stops short of them, and so does one whose box would be slow to build. */
static bool stands_alone(const struct flow_case *flow_case)
{
    const int64_t *cells = flow_case->mesh.box.cells;
    const double count = (double)cells[0] * (double)cells[1] * fmax((double)cells[2], 1);
    return !flow_case->mesh.file && !flow_case->output.probes && (count < 200 || count > YOKE_MESH_MAX_CELLS);
}

yoke_status read_case(const char *path)
{
    struct flow_case flow_case;
    yoke_mesh *mesh = NULL;
    yoke_status status = flow_case_read(path, &flow_case);
    holds(status != YOKE_OK || (flow_case.time.end > 0 && flow_case.fluid.viscosity >= 0));
    if (status == YOKE_OK && stands_alone(&flow_case))
        status = flow_case_make_mesh(&flow_case, &mesh);
    if (mesh)
        check_mesh(mesh);
    yoke_mesh_free(mesh);
    flow_case_free(&flow_case);
    return status;
}
