/* yoke mesh: reports a mesh's cells, volume, boundary groups and quality. */
#include "shared.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct group_summary {
    int64_t faces;
    double area;
};

struct job {
    yoke_mesh *mesh;
    yoke_mesh_quality quality;
    int64_t shapes[YOKE_CELL_SHAPES];
    struct group_summary *groups; /* as in the file, before periodic sides are joined */
};

static yoke_status survey(const char *path, struct job *job)
{
    YOKE_TRY(yoke_mesh_read(path, &job->mesh));
    const yoke_mesh *mesh = job->mesh;
    if (!(job->groups = calloc(mesh->group_count + 1, sizeof *job->groups)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory");
    for (int group = 0; group < mesh->group_count; group++)
        for (struct group_summary *sum = &job->groups[group]; sum->faces < mesh->groups[group].faces;
             sum->faces++) {
            const double *area = mesh->face_area[mesh->groups[group].first_face + sum->faces];
            sum->area += sqrt(area[0] * area[0] + area[1] * area[1] + area[2] * area[2]);
        }
    for (int64_t cell = 0; cell < mesh->cells; cell++)
        job->shapes[mesh->cell_shape[cell]]++;
    YOKE_TRY(yoke_mesh_join_periodic(job->mesh, NULL));
    job->quality = yoke_mesh_assess(mesh);
    return YOKE_OK;
}

static json_t *describe_measure(const yoke_mesh *mesh, const yoke_mesh_measure *measure)
{
    return json_pack("{s:o, s:o, s:I, s:o}", "mean", json_finite(measure->mean), "worst",
                     json_finite(measure->worst), "worst_element",
                     (json_int_t)mesh->cell_tag[measure->worst_cell], "worst_position",
                     json_numbers(mesh->cell_centroid[measure->worst_cell], 3));
}

static json_t *describe(const struct job *job)
{
    const yoke_mesh *mesh = job->mesh;
    const yoke_mesh_quality *quality = &job->quality;
    json_t *shapes = json_object(), *boundaries = json_object();
    for (int shape = 0; shape < YOKE_CELL_SHAPES; shape++)
        if (job->shapes[shape])
            json_object_set_new(shapes, yoke_cell_shape_name(shape), json_integer(job->shapes[shape]));
    for (int group = 0; group < mesh->group_count; group++)
        json_object_set_new(boundaries, mesh->groups[group].name,
                            json_pack("{s:I, s:f, s:I}", "faces", (json_int_t)job->groups[group].faces,
                                      "area", job->groups[group].area, "periodic_faces",
                                      (json_int_t)mesh->groups[group].joined_faces));
    json_t *measures = json_pack("{s:f, s:f, s:o, s:o, s:o}", "smallest_volume", quality->smallest_volume,
                                 "largest_volume", quality->largest_volume, "non_orthogonality",
                                 describe_measure(mesh, &quality->non_orthogonality), "skewness",
                                 describe_measure(mesh, &quality->skewness), "aspect_ratio",
                                 describe_measure(mesh, &quality->aspect_ratio));
    return json_pack("{s:i, s:I, s:I, s:I, s:o, s:f, s:o, s:o, s:o, s:o}", "dimensions", mesh->dimensions,
                     "points", (json_int_t)mesh->points, "cells", (json_int_t)mesh->cells, "faces",
                     (json_int_t)mesh->faces, "shapes", shapes, "volume", quality->volume, "low",
                     json_numbers(mesh->low, 3), "high", json_numbers(mesh->high, 3), "boundaries",
                     boundaries, "quality", measures);
}

static void print_measure(const yoke_mesh *mesh, const char *name, const yoke_mesh_measure *measure)
{
    const double *at = mesh->cell_centroid[measure->worst_cell];
    printf("%-24s %10.3g %10.3g   element %" PRId64 " at (%.4g, %.4g, %.4g)\n", name, measure->mean,
           measure->worst, mesh->cell_tag[measure->worst_cell], at[0], at[1], at[2]);
}

static void print_text(const struct job *job)
{
    const yoke_mesh *mesh = job->mesh;
    const yoke_mesh_quality *quality = &job->quality;
    printf("%dD: %" PRId64 " cells, %" PRId64 " faces, %" PRId64 " points\n", mesh->dimensions, mesh->cells,
           mesh->faces, mesh->points);
    for (int shape = 0; shape < YOKE_CELL_SHAPES; shape++)
        if (job->shapes[shape])
            printf("  %-12s %" PRId64 "\n", yoke_cell_shape_name(shape), job->shapes[shape]);
    printf("volume %.10g, in cells of %.3g to %.3g\n", quality->volume, quality->smallest_volume,
           quality->largest_volume);
    for (int axis = 0; axis < mesh->dimensions; axis++)
        printf("%c from %g to %g\n", 'x' + axis, mesh->low[axis], mesh->high[axis]);
    printf("\n%-24s %10s %10s\n", "boundary", "faces", "area");
    for (int group = 0; group < mesh->group_count; group++) {
        printf("%-24s %10" PRId64 " %10.6g", mesh->groups[group].name, job->groups[group].faces,
               job->groups[group].area);
        if (mesh->groups[group].joined_faces)
            printf("   %" PRId64 " periodic", mesh->groups[group].joined_faces);
        putchar('\n');
    }
    printf("\n%-24s %10s %10s\n", "quality", "mean", "worst");
    print_measure(mesh, "non-orthogonality (deg)", &quality->non_orthogonality);
    print_measure(mesh, "skewness", &quality->skewness);
    print_measure(mesh, "aspect ratio", &quality->aspect_ratio);
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    bool json = false;
    const char *path;
    const struct command_option options[] = {json_option(&json), {0}};
    YOKE_TRY(
        parse_arguments(command, argc, argv, (const struct command_option *[]){options, NULL}, &path, 1));
    if (yoke_launcher_rank(NULL) != 0)
        return YOKE_OK;
    struct job job = {0};
    yoke_status status = survey(path, &job);
    if (status == YOKE_OK && json)
        status = print_json(describe(&job), NULL);
    else if (status == YOKE_OK)
        print_text(&job);
    yoke_mesh_free(job.mesh);
    free(job.groups);
    return status;
}

const struct command mesh_command = {
    .name = "mesh",
    .operands = "FILE.msh",
    .summary = "Check a Gmsh mesh, and report its cells, volume, boundary groups and quality.",
    .example = "yoke mesh examples/flow/cylinder.msh",
    .run = run,
};
