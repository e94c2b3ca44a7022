/* Turns the case's formulas into boundary values, sources and known fluxes. */
#include "flow.h"

/* A closed domain's inflows may miss a balance by this share, as the midpoint rule does, and are evened out.
 */
#define MAX_IMBALANCE 0.02
/* The share of a wall's speed that may point through it, as on a faceted surface, and is dropped. */
#define MAX_LEAK 0.2

static yoke_status evaluate(const struct flow *flow, const struct formula *formula, const double position[3],
                            double time, double *value)
{
    *value = formula_value(formula, position, time);
    if (isfinite(*value))
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%d: the formula gives %g at (%g, %g, %g) and t = %g",
                     flow->domain.settings->path, formula->line, *value, position[0], position[1],
                     position[2], time);
}

static yoke_status evaluate_vector(const struct flow *flow, const struct formula formulas[3],
                                   const double position[3], double time, double value[3])
{
    value[2] = 0;
    for (int axis = 0; axis < flow->domain.dimensions; axis++)
        YOKE_TRY(evaluate(flow, &formulas[axis], position, time, &value[axis]));
    return YOKE_OK;
}

static yoke_status evaluate_cells(struct flow *flow, const struct formula *formula, double base)
{
    for (int64_t cell = 0; cell < flow->domain.mesh->cells; cell++) {
        YOKE_TRY(evaluate(flow, formula, flow->domain.mesh->cell_centroid[cell], 0, &flow->scratch[cell]));
        flow->scratch[cell] -= base;
    }
    return YOKE_OK;
}

yoke_status set_from_formula(struct flow *flow, const struct formula *formula, double base,
                             yoke_vector *field)
{
    YOKE_TRY(yoke_runtime_agree(flow->algebra.runtime, evaluate_cells(flow, formula, base)));
    return yoke_vector_set(field, flow->scratch);
}

static yoke_status evaluate_temperature(struct flow *flow, int64_t face, double time)
{
    struct forcing *forcing = &flow->forcing;
    const struct boundary *condition = flow->domain.conditions[face];
    const bool fixed = is_fixed(&flow->temperature_fit, face);
    double value;
    YOKE_TRY(evaluate(flow, fixed ? &condition->temperature : &condition->heat_flux,
                      flow->domain.mesh->face_centroid[face], time, &value));
    if (fixed) {
        forcing->temperature[face] = value - flow->base_temperature;
        forcing->scales.coldest = fmin(forcing->scales.coldest, forcing->temperature[face]);
        forcing->scales.hottest = fmax(forcing->scales.hottest, forcing->temperature[face]);
    } else
        forcing->temperature[face] = flow->heat.diffusivity > 0 ? value / flow->heat.diffusivity : 0;
    return YOKE_OK;
}

static double sweep_rate(const yoke_mesh *mesh, int64_t cell, const double velocity[3])
{
    double flux = 0;
    FOR_FACES(mesh, cell, face)
    {
        flux += fabs(dot(velocity, mesh->face_area[face]));
    }
    return flux / (2 * mesh->cell_volume[cell]);
}

static yoke_status evaluate_group(struct flow *flow, int group, double time)
{
    const yoke_mesh *mesh = flow->domain.mesh;
    const struct boundary *condition = &flow->domain.settings->boundaries[group];
    struct forcing *forcing = &flow->forcing;
    const bool is_wall = condition->type == BOUNDARY_WALL;
    double leak = 0, motion = 0;
    for (int64_t i = 0; i < mesh->groups[group].faces; i++) {
        const int64_t face = mesh->groups[group].first_face + i;
        const double *area = mesh->face_area[face];
        double velocity[3] = {0};
        YOKE_TRY(evaluate_vector(flow, condition->velocity, mesh->face_centroid[face], time, velocity));
        const double flux = dot(velocity, area);
        leak += is_wall * fabs(flux);
        motion += length(velocity) * length(area);
        for (int axis = 0; axis < 3; axis++)
            forcing->velocity[axis][face] = velocity[axis] - is_wall * flux * area[axis] / dot(area, area);
        forcing->flux[face] = is_wall ? 0 : flux;
        forcing->pressure[face] = condition->pressure;
        forcing->scales.wall_rate =
            fmax(forcing->scales.wall_rate, sweep_rate(mesh, mesh->face_owner[face], velocity));
        if (flow->heat.components)
            YOKE_TRY(evaluate_temperature(flow, face, time));
    }
    if (leak <= MAX_LEAK * motion)
        return YOKE_OK;
    return YOKE_FAIL(
        YOKE_ERROR_INPUT,
        "%s:%d: the velocity of '%s' points through it, but a wall can only slide; an inflow lets "
        "fluid through",
        flow->domain.settings->path, condition->velocity[0].line, condition->name);
}

static yoke_status balance_inflows(struct flow *flow, double time)
{
    const yoke_mesh *mesh = flow->domain.mesh;
    double *flux = flow->forcing.flux, net = 0, gross = 0;
    for (int64_t face = mesh->inner_faces; face < mesh->faces; face++) {
        net += flux[face];
        gross += fabs(flux[face]);
    }
    if (fabs(net) > MAX_IMBALANCE * gross)
        return YOKE_FAIL(
            YOKE_ERROR_INPUT,
            "%s: a net volume of %g flows in at t = %g, and cannot leave: make a boundary an outflow",
            flow->domain.settings->path, -net, time);
    for (int64_t face = mesh->inner_faces; gross > 0 && face < mesh->faces; face++)
        flux[face] -= net * fabs(flux[face]) / gross;
    return YOKE_OK;
}

static yoke_status evaluate_boundary(struct flow *flow, double time)
{
    flow->forcing.scales.wall_rate = 0;
    flow->forcing.scales.coldest = INFINITY;
    flow->forcing.scales.hottest = -INFINITY;
    for (int group = 0; group < flow->domain.mesh->group_count; group++)
        YOKE_TRY(evaluate_group(flow, group, time));
    return flow->coupling.is_closed ? balance_inflows(flow, time) : YOKE_OK;
}

/* As its work along each span, for coupling_spread. */
static yoke_status evaluate_force(struct flow *flow, double time)
{
    const yoke_mesh *mesh = flow->domain.mesh;
    flow->forcing.scales.acceleration = 0;
    for (int64_t face = 0; has_force(flow->domain.settings) && face < mesh->faces; face++) {
        const double *span = flow->domain.shapes[face].span;
        double middle[3], force[3] = {0};
        for (int axis = 0; axis < 3; axis++)
            middle[axis] = mesh->cell_centroid[mesh->face_owner[face]][axis] + span[axis] / 2;
        YOKE_TRY(evaluate_vector(flow, flow->domain.settings->fluid.force, middle, time, force));
        flow->forcing.work[face] = dot(force, span);
        flow->forcing.scales.acceleration =
            fmax(flow->forcing.scales.acceleration, fabs(flow->forcing.work[face]) / dot(span, span));
    }
    return YOKE_OK;
}

/* What diffuses and flows in from the boundary's values. */
static void start_source(struct flow *flow, const struct transport *transport, const double *values)
{
    const yoke_mesh *mesh = flow->domain.mesh;
    memset(flow->scratch, 0, mesh->cells * sizeof *flow->scratch);
    affine_add_known(&transport->walls, values, 1, flow->scratch);

    for (int64_t face = mesh->inner_faces; face < mesh->faces; face++)
        flow->scratch[mesh->face_owner[face]] -=
            flow->forcing.flux[face] * values[face] / mesh->cell_volume[mesh->face_owner[face]];
}

static yoke_status set_sources(struct flow *flow)
{
    struct forcing *forcing = &flow->forcing;
    for (int axis = 0; axis < flow->domain.dimensions; axis++) {
        start_source(flow, &flow->momentum, forcing->velocity[axis]);
        affine_add_known(&flow->coupling.gradient[axis], forcing->pressure, -1, flow->scratch);
        for (int64_t cell = 0; has_force(flow->domain.settings) && cell < flow->domain.mesh->cells; cell++)
            flow->scratch[cell] += coupling_spread(&flow->coupling, forcing->work, cell, axis);
        YOKE_TRY(yoke_vector_set(forcing->momentum[axis], flow->scratch));
    }
    if (!flow->heat.components)
        return YOKE_OK;
    start_source(flow, &flow->heat, forcing->temperature);
    return yoke_vector_set(forcing->heat, flow->scratch);
}

static yoke_status set_fluxes(struct flow *flow)
{
    struct forcing *forcing = &flow->forcing;
    const size_t bytes = flow->domain.mesh->faces * sizeof *flow->scratch;
    memcpy(flow->scratch, forcing->flux, bytes);
    for (int axis = 0; axis < flow->domain.dimensions; axis++)
        affine_add_known(&flow->coupling.interpolation[axis], forcing->velocity[axis], 1, flow->scratch);
    YOKE_TRY(yoke_vector_set(forcing->known_flux, flow->scratch));
    if (flow->eddy.rate)
        YOKE_TRY(eddy_set_boundary(&flow->eddy, forcing->velocity, flow->scratch));
    if (!forcing->known_roughness)
        return YOKE_OK;
    memset(flow->scratch, 0, bytes);
    affine_add_known(&flow->coupling.roughness, forcing->pressure, 1, flow->scratch);
    return yoke_vector_set(forcing->known_roughness, flow->scratch);
}

yoke_status forcing_update(struct flow *flow, double middle, double end)
{
    yoke_runtime *runtime = flow->algebra.runtime;
    struct forcing *forcing = &flow->forcing;
    YOKE_TRY(yoke_runtime_agree(runtime, evaluate_force(flow, middle)));
    YOKE_TRY(yoke_runtime_agree(runtime, evaluate_boundary(flow, middle)));
    YOKE_TRY(set_sources(flow));
    YOKE_TRY(yoke_runtime_agree(runtime, evaluate_boundary(flow, end)));
    YOKE_TRY(set_fluxes(flow));
    return yoke_runtime_broadcast(runtime, (double *)&forcing->scales,
                                  sizeof forcing->scales / sizeof(double));
}

static bool any_varies(const struct formula *formulas, int count)
{
    for (int i = 0; i < count; i++)
        if (formulas[i].varies_in_time)
            return true;
    return false;
}

yoke_status forcing_create(struct flow *flow)
{
    struct algebra *algebra = &flow->algebra;
    const struct domain *domain = &flow->domain;
    const struct flow_case *settings = domain->settings;
    struct forcing *forcing = &flow->forcing;
    bool has_pressure = false;
    forcing->varies_in_time = any_varies(settings->fluid.force, 3);
    for (int i = 0; i < settings->boundary_count; i++) {
        const struct boundary *condition = &settings->boundaries[i];
        forcing->varies_in_time |= any_varies(condition->velocity, 3) ||
                                   condition->temperature.varies_in_time ||
                                   condition->heat_flux.varies_in_time;
        has_pressure |= condition->pressure != 0;
    }
    double **arrays[] = {&forcing->velocity[0], &forcing->velocity[1], &forcing->velocity[2],
                         &forcing->temperature, &forcing->pressure,    &forcing->flux,
                         &forcing->work};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        YOKE_TRY(NEW_ARRAY(algebra, *arrays[i], domain->mesh->faces));
    YOKE_TRY(new_vectors(algebra, domain->cells, domain->dimensions, forcing->momentum));
    YOKE_TRY(new_vectors(algebra, domain->cells, flow->heat.components, &forcing->heat));
    YOKE_TRY(new_vectors(algebra, domain->faces, has_pressure, &forcing->known_roughness));
    return new_vectors(algebra, domain->faces, 1, &forcing->known_flux);
}
