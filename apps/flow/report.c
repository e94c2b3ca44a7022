/* Samples a flow on its devices, so that only the samples travel. */
#include "report.h"

/* Enough to steady the gradient of a cell with few neighbours, without flattening it at a wall. */
#define PRESSURE_WALL_WEIGHT 0.01
#define ON_WALL 1e-6 /* of the distance from the cell's centroid */

/* The pressure belongs to the middle of the last step, so it is carried on to the end. */
YOKE_KERNEL(present_pressure, "wrrr", 2, YOKE_SUM, v[0] = v[1] + c[0] * v[2]; out[0] = v[0] * v[3];
            out[1] = v[3];);
YOKE_KERNEL(remove_mean, "u", 0, YOKE_SUM, v[0] -= s[0][0] / s[0][1];);
YOKE_KERNEL(weighted_squares, "rr", 2, YOKE_SUM, out[0] = v[0] * v[0] * v[1]; out[1] = v[1];);
YOKE_KERNEL(largest_ratio, "r", 1, YOKE_MAX, out[0] = fabs(ax) / v[0];);

static void add_probe(const struct fit *fit, int64_t probe, struct rows *rows)
{
    const struct domain *domain = fit->domain;
    const yoke_mesh *mesh = domain->mesh;
    const int64_t cell = domain->settings->probe_cells[probe];
    double offset[3] = {0};
    for (int axis = 0; axis < mesh->dimensions; axis++)
        offset[axis] = domain->settings->probe_positions[probe][axis] - mesh->cell_centroid[cell][axis];
    FOR_FACES(mesh, cell, face)
    {
        if (is_type(domain, face, BOUNDARY_WALL) && is_fixed(fit, face) &&
            dot(offset, mesh->face_area[face]) >
                (1 - ON_WALL) * dot(domain->shapes[face].span, mesh->face_area[face])) {
            rows_add_known(rows, face, 1);
            return;
        }
    }
    add_value_near(fit, cell, offset, 1, rows);
}

/* A group's three rows are the pressure's force on it. For the other quantities, the first is the integral of
 * the gradient along the normal. */
static double sample_row(const void *context, int64_t row, struct rows *rows)
{
    const struct fit *fit = context;
    const struct flow_case *settings = fit->domain->settings;
    const yoke_mesh *mesh = fit->domain->mesh;
    if (row < settings->probe_count) {
        add_probe(fit, row, rows);
        return 0;
    }
    const int64_t group = (row - settings->probe_count) / 3, axis = (row - settings->probe_count) % 3;
    const struct boundary *condition = &settings->boundaries[group];
    const bool wanted = fit->quantity == TEMPERATURE ? condition->nusselt : condition->forces;
    for (int64_t i = 0; wanted && i < mesh->groups[group].faces; i++) {
        const int64_t face = mesh->groups[group].first_face + i;
        if (fit->quantity == PRESSURE)
            add_value_near(fit, mesh->face_owner[face], fit->domain->shapes[face].span,
                           mesh->face_area[face][axis], rows);
        else if (axis == 0)
            add_normal_gradient(fit, face, 1, rows);
    }
    return 0;
}

static yoke_status make_samplers(struct report *report)
{
    struct flow *flow = report->flow;
    struct algebra *algebra = &flow->algebra;
    yoke_space *cells = flow->domain.cells;
    yoke_matrix *empty;
    YOKE_TRY(new_empty_matrix(algebra, report->rows, (yoke_matrix_options){.column_space = cells}, &empty));
    yoke_space *samples = yoke_matrix_row_space(empty);
    YOKE_TRY(fit_create(&flow->domain, PRESSURE, PRESSURE_WALL_WEIGHT, &report->pressure_fit));
    YOKE_TRY(affine_make(algebra, samples, cells, sample_row, &flow->velocity_fit, &report->velocity));
    YOKE_TRY(affine_make(algebra, samples, cells, sample_row, &report->pressure_fit, &report->pressure));
    if (flow->heat.components)
        YOKE_TRY(
            affine_make(algebra, samples, cells, sample_row, &flow->temperature_fit, &report->temperature));
    return new_vectors(algebra, samples, 1, &report->sampled);
}

yoke_status report_create(struct flow *flow, struct report *report)
{
    struct algebra *algebra = &flow->algebra;
    const struct flow_case *settings = flow->domain.settings;
    const yoke_mesh *mesh = flow->domain.mesh;
    const int64_t probes = mesh->cells > 0 ? settings->probe_count : 0;
    *report = (struct report){flow, .rows = probes + 3 * (int64_t)mesh->group_count};
    double wanted[] = {probes > 0, 0};
    for (int group = 0; group < mesh->group_count; group++) {
        wanted[0] += settings->boundaries[group].forces;
        wanted[1] += settings->boundaries[group].nusselt;
    }
    YOKE_TRY(yoke_runtime_broadcast(algebra->runtime, wanted, 2));
    report->samples_flow = wanted[0] > 0;
    report->has_samples = wanted[0] + wanted[1] > 0;

    YOKE_TRY(NEW_ARRAY(algebra, report->values, report->rows));
    YOKE_TRY(NEW_ARRAY(algebra, report->probes, probes));
    YOKE_TRY(NEW_ARRAY(algebra, report->forces, mesh->group_count));
    YOKE_TRY(NEW_ARRAY(algebra, report->gradients, mesh->group_count));
    for (int i = 0; i < 6; i++)
        YOKE_TRY(NEW_ARRAY(algebra, report->fields[i], mesh->cells));
    YOKE_TRY(new_vectors(algebra, flow->domain.cells, 1, &report->shown_pressure));
    YOKE_TRY(new_vectors(algebra, flow->domain.cells, 1, &report->volumes));
    YOKE_TRY(yoke_vector_set(report->volumes, mesh->cell_volume));
    YOKE_TRY(new_scalars(algebra, 1, &report->sums));
    return report->has_samples ? make_samplers(report) : YOKE_OK;
}

static yoke_status submit_pressure(struct report *report)
{
    struct flow *flow = report->flow;
    const struct clock *clock = &flow->clock;
    YOKE_TRY(RUN(
        &flow->algebra, present_pressure,
        .vectors = {report->shown_pressure, flow->pressure, flow->coupling.poisson.solution, report->volumes},
        .constants = {clock->previous_step > 0 ? 1 / (clock->step + clock->previous_step) : 0},
        .result = flow->coupling.is_closed ? report->sums : NULL));
    if (!flow->coupling.is_closed)
        return YOKE_OK;
    return RUN(&flow->algebra, remove_mean, .vectors = {report->shown_pressure}, .scalars = {report->sums});
}

static yoke_status sample(struct report *report, const struct affine *sampler, yoke_vector *field,
                          const double *known)
{
    YOKE_TRY(add_product(&report->flow->algebra, report->sampled, NULL, 1, sampler->matrix, field));
    YOKE_TRY(yoke_vector_get(report->sampled, report->values));
    affine_add_known(sampler, known, 1, report->values);
    return YOKE_OK;
}

static int64_t probe_count(const struct report *report)
{
    return report->rows - 3 * (int64_t)report->flow->domain.mesh->group_count;
}

static yoke_status sample_flow(struct report *report)
{
    struct flow *flow = report->flow;
    const int64_t probes = probe_count(report), groups = flow->domain.mesh->group_count;
    YOKE_TRY(submit_pressure(report));
    YOKE_TRY(sample(report, &report->pressure, report->shown_pressure, flow->forcing.pressure));
    for (int64_t probe = 0; probe < probes; probe++)
        report->probes[probe].pressure = report->values[probe];
    memcpy(report->forces, report->values + probes, groups * sizeof *report->forces);
    for (int axis = 0; axis < flow->domain.dimensions; axis++) {
        YOKE_TRY(sample(report, &report->velocity, flow->momentum.field[axis], flow->forcing.velocity[axis]));
        for (int64_t probe = 0; probe < probes; probe++)
            report->probes[probe].velocity[axis] = report->values[probe];
        for (int64_t group = 0; group < groups; group++)
            report->forces[group][axis] -= flow->momentum.diffusivity * report->values[probes + 3 * group];
    }
    return YOKE_OK;
}

static yoke_status sample_heat(struct report *report)
{
    struct flow *flow = report->flow;
    const yoke_mesh *mesh = flow->domain.mesh;
    const int64_t probes = probe_count(report);
    YOKE_TRY(sample(report, &report->temperature, flow->heat.field[0], flow->forcing.temperature));
    for (int64_t probe = 0; probe < probes; probe++)
        report->probes[probe].temperature = report->values[probe] + flow->base_temperature;
    for (int64_t group = 0; group < mesh->group_count; group++) {
        double area = 0;
        for (int64_t i = 0; i < mesh->groups[group].faces; i++)
            area += length(mesh->face_area[mesh->groups[group].first_face + i]);
        report->gradients[group] = area > 0 ? report->values[probes + 3 * group] / area : 0;
    }
    return YOKE_OK;
}

yoke_status report_sample(struct report *report)
{
    if (report->samples_flow)
        YOKE_TRY(sample_flow(report));
    return report->has_samples && report->flow->heat.components ? sample_heat(report) : YOKE_OK;
}

static yoke_status add_rows(const struct report *report, struct output *output)
{
    const double time = report->flow->clock.time;
    YOKE_TRY(output_add_probes(output, time, report->probes));
    YOKE_TRY(output_add_forces(output, time, (const double(*)[3])report->forces));
    return output_add_nusselt(output, time, report->gradients);
}

yoke_status report_write_samples(struct report *report, struct output *output)
{
    if (!report->has_samples)
        return YOKE_OK;
    YOKE_TRY(report_sample(report));
    return yoke_runtime_agree(report->flow->algebra.runtime, output ? add_rows(report, output) : YOKE_OK);
}

yoke_status report_write_fields(struct report *report, struct output *output)
{
    struct flow *flow = report->flow;
    const int64_t cells = flow->domain.mesh->cells;
    double *const *arrays = report->fields;
    struct output_field fields[5] = {{"velocity", {arrays[0], arrays[1], arrays[2]}},
                                     {"pressure", {arrays[3]}}};
    struct output_field *next = fields + 2;
    for (int axis = 0; axis < flow->domain.dimensions; axis++)
        YOKE_TRY(yoke_vector_get(flow->momentum.field[axis], arrays[axis]));
    YOKE_TRY(submit_pressure(report));
    YOKE_TRY(yoke_vector_get(report->shown_pressure, arrays[3]));
    if (flow->heat.components) {
        YOKE_TRY(yoke_vector_get(flow->heat.field[0], arrays[4]));
        for (int64_t cell = 0; cell < cells; cell++)
            arrays[4][cell] += flow->base_temperature;
        *next++ = (struct output_field){"temperature", {arrays[4]}};
    }
    if (flow->eddy.rate) {
        YOKE_TRY(yoke_vector_get(flow->eddy.rate, arrays[5]));
        for (int64_t cell = 0; cell < cells; cell++)
            arrays[5][cell] *= transport_eddy_weight(&flow->momentum, cell);
        *next = (struct output_field){"eddy_viscosity", {arrays[5]}};
    }
    return yoke_runtime_agree(flow->algebra.runtime,
                              output ? output_write_fields(output, flow->clock.time, fields) : YOKE_OK);
}

yoke_status report_totals(struct report *report, struct totals *totals)
{
    struct flow *flow = report->flow;
    totals->kinetic_energy = 0;
    for (int axis = 0; axis < flow->domain.dimensions; axis++) {
        double sums[2];
        YOKE_TRY(RUN(&flow->algebra, weighted_squares,
                     .vectors = {flow->momentum.field[axis], report->volumes}, .result = report->sums));
        YOKE_TRY(yoke_scalar_get(report->sums, sums, 2));
        totals->kinetic_energy += sums[0] / sums[1] / 2;
    }
    YOKE_TRY(RUN(&flow->algebra, largest_ratio, .vectors = {report->volumes}, .result = report->sums,
                 .matrix = flow->coupling.poisson.inflow, .x = flow->flux));
    return yoke_scalar_get(report->sums, &totals->divergence, 1);
}
