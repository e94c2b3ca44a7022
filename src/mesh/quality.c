/* Measures how well a mesh suits finite volumes. */
#include "src/mesh/shapes.h"

static void record(yoke_mesh_measure *measure, double value, int64_t count, int64_t cell)
{
    measure->mean += value / count;
    if (value > measure->worst) {
        measure->worst = value;
        measure->worst_cell = cell;
    }
}

static void assess_face(const yoke_mesh *mesh, int64_t face, yoke_mesh_quality *quality)
{
    const int32_t owner = mesh->face_owner[face];
    const double *area = mesh->face_area[face];
    double span[3], to_face[3], miss[3];
    yoke_mesh_face_span(mesh, face, span);
    subtract(mesh->face_centroid[face], mesh->cell_centroid[owner], to_face);
    const double across = dot(span, area), length = norm(span), reach = dot(to_face, area) / across;
    const double cosine = across / (length * norm(area));
    subtract(to_face, (double[]){reach * span[0], reach * span[1], reach * span[2]}, miss);
    record(&quality->non_orthogonality, cosine < 1 - 1e-15 ? acos(cosine) * (180 / M_PI) : 0,
           mesh->inner_faces, owner);
    record(&quality->skewness, norm(miss) / length, mesh->inner_faces, owner);
}

static double aspect_ratio(const yoke_mesh *mesh, int64_t cell)
{
    struct side sides[MAX_SIDES];
    double nearest = INFINITY, farthest = 0; /* squared */
    for (int i = 0, count = measure_sides(mesh, cell, sides); i < count; i++) {
        const double depth = beyond(&sides[i], mesh->cell_centroid[cell]);
        const double squared = depth / dot(sides[i].area, sides[i].area) * depth;
        nearest = squared < nearest ? squared : nearest;
        farthest = squared > farthest ? squared : farthest;
    }
    return sqrt(farthest / nearest);
}

yoke_mesh_quality yoke_mesh_assess(const yoke_mesh *mesh)
{
    yoke_mesh_quality quality = {.smallest_volume = INFINITY};
    long double total = 0;
    for (int64_t cell = 0; cell < mesh->cells; cell++) {
        const double volume = mesh->cell_volume[cell];
        total += volume;
        quality.smallest_volume = volume < quality.smallest_volume ? volume : quality.smallest_volume;
        quality.largest_volume = volume > quality.largest_volume ? volume : quality.largest_volume;
        record(&quality.aspect_ratio, aspect_ratio(mesh, cell), mesh->cells, cell);
    }
    quality.volume = total;
    for (int64_t face = 0; face < mesh->inner_faces; face++)
        assess_face(mesh, face, &quality);
    return quality;
}
