/* Sets a flow up, and takes its steps: carry and diffuse with the last pressure, then project. */
#include "flow.h"

/* The projection is inexact on the cells, above all on skewed ones, so the start repeats it. */
#define ORTHOGONAL_PASSES 1
#define OBLIQUE_PASSES 8
/* After a jump the pressure is stale, and each pass mends only part of what is rough in it. */
#define JUMP_PASSES 4
/* After a very short step, the fluxes' trend is mostly the projection's. */
#define MAX_EXTRAPOLATION 1.0

YOKE_KERNEL(extrapolate_outlets, "wrrr", 0, YOKE_SUM, const double flux = c[0] * v[1] + c[1] * v[2];
            v[0] = v[3] != 0 ? fabs(flux) : flux;);
YOKE_KERNEL(last_flux_term, "u", 1, YOKE_SUM, v[0] += ax; out[0] = v[0] * v[0];);
YOKE_KERNEL(squares, "r", 1, YOKE_SUM, out[0] = v[0] * v[0];);
/* The most that the flux can be when it is extrapolated into the next step, even if that is a longer one. */
#define REACH(flux, previous) (fabs(flux) + 0.65 * fabs((flux) - (previous)))
YOKE_KERNEL(correct_flux, "uwr", 0, YOKE_SUM, v[0] -= ax; v[1] = REACH(v[0], v[2]););
YOKE_KERNEL(flux_reach, "rwr", 0, YOKE_SUM, v[1] = REACH(v[0], v[2]););
YOKE_KERNEL(add_multiple, "ur", 0, YOKE_SUM, v[0] += c[0] * v[1];);
/* The velocity gets the change of the push. */
YOKE_KERNEL(correct_velocity, "uur", 0, YOKE_SUM, const double push = v[2] - ax; v[0] += c[0] * (push - v[1]);
            v[1] = push;);

static yoke_status create_heat(struct flow *flow)
{
    const struct flow_case *settings = flow->domain.settings;
    const yoke_mesh *mesh = flow->domain.mesh;
    YOKE_TRY(fit_create(&flow->domain, TEMPERATURE, 1, &flow->temperature_fit));
    YOKE_TRY(fit_limit_diffusion(&flow->temperature_fit));
    const double eddy_factor = flow->momentum.eddy_factor;
    flow->heat =
        (struct transport){&flow->temperature_fit, 1, settings->temperature.diffusivity,
                           .eddy_factor = eddy_factor > 0 ? eddy_factor / settings->turbulence.prandtl : 0};
    flow->base_temperature = buoyancy_of(settings) > 0 || mesh->cells == 0
                                 ? settings->temperature.reference
                                 : formula_value(&settings->initial.temperature, mesh->cell_centroid[0], 0);
    YOKE_TRY(yoke_runtime_broadcast(flow->algebra.runtime, &flow->base_temperature, 1));
    return transport_create(&flow->heat);
}

static yoke_status create_vectors(struct flow *flow)
{
    struct algebra *algebra = &flow->algebra;
    const struct domain *domain = &flow->domain;
    YOKE_TRY(NEW_ARRAY(algebra, flow->scratch, domain->mesh->faces + domain->mesh->cells));
    YOKE_TRY(new_vectors(algebra, domain->cells, domain->dimensions, flow->push));
    YOKE_TRY(new_vectors(algebra, domain->cells, 1, &flow->pressure));
    YOKE_TRY(new_vectors(algebra, domain->cells, 1, &flow->cell_work));
    YOKE_TRY(new_vectors(algebra, domain->faces, 1, &flow->flux));
    YOKE_TRY(new_vectors(algebra, domain->faces, 1, &flow->previous_flux));
    YOKE_TRY(new_vectors(algebra, domain->faces, 1, &flow->face_work));
    YOKE_TRY(new_scalars(algebra, 1, &flow->flux_squares));
    if (flow->coupling.is_closed)
        return YOKE_OK;
    for (int64_t face = 0; face < domain->mesh->faces; face++)
        flow->scratch[face] = is_type(domain, face, BOUNDARY_OUTFLOW);
    YOKE_TRY(new_vectors(algebra, domain->faces, 1, &flow->outlets));
    return yoke_vector_set(flow->outlets, flow->scratch);
}

yoke_status flow_create(struct flow *flow, const struct flow_case *settings, const yoke_mesh *mesh,
                        double alpha)
{
    flow->domain = (struct domain){&flow->algebra, settings, .mesh = mesh};
    YOKE_TRY(domain_create(&flow->domain));
    YOKE_TRY(fit_create(&flow->domain, VELOCITY, 1, &flow->velocity_fit));
    YOKE_TRY(fit_limit_diffusion(&flow->velocity_fit));
    YOKE_TRY(coupling_create(&flow->domain, &flow->velocity_fit, alpha, &flow->coupling));
    const double constant = settings->turbulence.model == TURBULENCE_WALE ? settings->turbulence.constant : 0;
    flow->momentum = (struct transport){&flow->velocity_fit, flow->domain.dimensions,
                                        settings->fluid.viscosity, .eddy_factor = constant * constant};
    YOKE_TRY(transport_create(&flow->momentum));
    if (settings->temperature.solved)
        YOKE_TRY(create_heat(flow));
    if (flow->momentum.eddy_factor > 0)
        YOKE_TRY(eddy_create(&flow->momentum, &flow->eddy));
    YOKE_TRY(create_vectors(flow));
    YOKE_TRY(forcing_create(flow));
    return pace_create(flow);
}

static yoke_status submit_push(struct flow *flow)
{
    for (int axis = 0; axis < flow->domain.dimensions; axis++)
        YOKE_TRY(add_product(&flow->algebra, flow->push[axis], flow->forcing.momentum[axis], -1,
                             flow->coupling.gradient[axis].matrix, flow->pressure));
    return YOKE_OK;
}

/* Into face_work: the fluxes in the middle of the step. They conserve mass, as both of their sources do. */
static yoke_status submit_carrier(struct flow *flow, double step)
{
    const double ahead = flow->clock.step > 0 ? fmin(step / (2 * flow->clock.step), MAX_EXTRAPOLATION) : 0;
    if (!flow->outlets)
        return combine(&flow->algebra, flow->face_work, 1 + ahead, flow->flux, -ahead, flow->previous_flux);
    return RUN(&flow->algebra, extrapolate_outlets,
               .vectors = {flow->face_work, flow->flux, flow->previous_flux, flow->outlets},
               .constants = {1 + ahead, -ahead});
}

/* If there is buoyancy, cell_work gets the temperature in the middle of the step. */
static yoke_status submit_heat(struct flow *flow, const struct polynomial *polynomial, double step)
{
    const bool buoyant = buoyancy_of(flow->domain.settings) > 0;
    yoke_vector *temperature = flow->heat.field[0];
    if (buoyant)
        YOKE_TRY(yoke_vector_copy(temperature, flow->cell_work));
    YOKE_TRY(transport_assemble(&flow->heat, flow->face_work, flow->eddy.rate));
    YOKE_TRY(transport_advance(&flow->heat, &flow->forcing.heat, polynomial, step));
    return buoyant ? yoke_vector_axpby(0.5, temperature, 0.5, flow->cell_work) : YOKE_OK;
}

static yoke_status submit_momentum(struct flow *flow, const struct polynomial *polynomial, double step)
{
    yoke_vector *sources[3] = {0};
    for (int axis = 0; axis < flow->domain.dimensions; axis++) {
        yoke_matrix *buoyancy = flow->coupling.buoyancy[axis];
        sources[axis] = buoyancy ? flow->momentum.slope[axis] : flow->push[axis];
        YOKE_TRY(add_product(&flow->algebra, sources[axis], flow->push[axis], 1, buoyancy, flow->cell_work));
    }
    YOKE_TRY(transport_assemble(&flow->momentum, flow->face_work, flow->eddy.rate));
    return transport_advance(&flow->momentum, sources, polynomial, step);
}

/* flux = the interpolated velocity - step roughness p, made to conserve mass; face_work = its reach. */
static yoke_status project_flux(struct flow *flow, double step)
{
    struct algebra *algebra = &flow->algebra;
    struct coupling *coupling = &flow->coupling;
    yoke_vector *flux = flow->flux, *start = flow->forcing.known_flux;
    if (flow->forcing.known_roughness) {
        YOKE_TRY(combine(algebra, flux, 1, start, -step, flow->forcing.known_roughness));
        start = flux;
    }
    YOKE_TRY(add_product(algebra, flux, start, -step, coupling->roughness.matrix, flow->pressure));
    for (int axis = flow->domain.dimensions - 1; axis > 0; axis--)
        YOKE_TRY(add_product(algebra, flux, flux, 1, coupling->interpolation[axis].matrix,
                             flow->momentum.field[axis]));
    yoke_matrix *last = coupling->interpolation[0].matrix;
    YOKE_TRY(RUN(algebra, *(last ? &last_flux_term : &squares), .vectors = {flux},
                 .result = flow->flux_squares, .matrix = last, .x = flow->momentum.field[0]));
    YOKE_TRY(poisson_solve(&coupling->poisson, flux, flow->flux_squares));
    return RUN(algebra, *(coupling->correction ? &correct_flux : &flux_reach),
               .vectors = {flux, flow->face_work, flow->previous_flux}, .matrix = coupling->correction,
               .x = coupling->poisson.solution);
}

static yoke_status submit_correction(struct flow *flow, double step)
{
    YOKE_TRY(RUN(&flow->algebra, add_multiple, .vectors = {flow->pressure, flow->coupling.poisson.solution},
                 .constants = {1 / step}));
    for (int axis = 0; axis < flow->domain.dimensions; axis++)
        if (flow->coupling.gradient[axis].matrix)
            YOKE_TRY(RUN(
                &flow->algebra, correct_velocity,
                .vectors = {flow->momentum.field[axis], flow->push[axis], flow->forcing.momentum[axis]},
                .constants = {step}, .matrix = flow->coupling.gradient[axis].matrix, .x = flow->pressure));
    return YOKE_OK;
}

static void swap_fluxes(struct flow *flow)
{
    yoke_vector *other = flow->previous_flux;
    flow->previous_flux = flow->flux;
    flow->flux = other;
}

static yoke_status advance(struct flow *flow, double step)
{
    const struct polynomial *polynomial =
        polynomial_for(step * flow->rates.convection, step * flow->rates.diffusion);
    flow->stages = polynomial->stages;
    if (flow->forcing.varies_in_time) {
        YOKE_TRY(forcing_update(flow, flow->clock.time + step / 2, flow->clock.time + step));
        YOKE_TRY(submit_push(flow));
    }
    YOKE_TRY(submit_carrier(flow, step));
    if (flow->heat.components)
        YOKE_TRY(submit_heat(flow, polynomial, step));
    YOKE_TRY(submit_momentum(flow, polynomial, step));
    swap_fluxes(flow);
    YOKE_TRY(project_flux(flow, step));
    return submit_correction(flow, step);
}

yoke_status flow_step(struct flow *flow, double stop)
{
    struct clock *clock = &flow->clock;
    const double step = pace_choose(flow, stop);
    YOKE_TRY(advance(flow, step));
    clock->time = stop - clock->time < 1.5 * step ? stop : clock->time + step;
    clock->steps++;
    clock->previous_step = clock->step;
    clock->step = step;
    clock->longest_step = fmax(clock->longest_step, step);
    YOKE_TRY(pace_measure(flow));
    return yoke_space_rebalance(flow->domain.cells);
}

static yoke_status prepare_first_step(struct flow *flow)
{
    YOKE_TRY(submit_push(flow));
    YOKE_TRY(RUN(&flow->algebra, flux_reach, .vectors = {flow->flux, flow->face_work, flow->previous_flux}));
    return pace_measure(flow);
}

yoke_status flow_resume(struct flow *flow)
{
    YOKE_TRY(forcing_update(flow, flow->clock.time, flow->clock.time));
    return prepare_first_step(flow);
}

static yoke_status project_start(struct flow *flow)
{
    YOKE_TRY(project_flux(flow, 0));
    for (int axis = 0; axis < flow->domain.dimensions; axis++) {
        yoke_vector *component = flow->momentum.field[axis];
        YOKE_TRY(add_product(&flow->algebra, component, component, -1, flow->coupling.gradient[axis].matrix,
                             flow->coupling.poisson.solution));
    }
    return YOKE_OK;
}

/* Takes the first step again and again, keeping only its pressure, and its fluxes' trend as if from a step
 * before. */
static yoke_status find_first_pressure(struct flow *flow, int passes, double step, struct algebra *temporary)
{
    yoke_vector *fields[] = {flow->momentum.field[0], flow->momentum.field[1], flow->momentum.field[2],
                             flow->heat.field[0]};
    yoke_vector *copies[4] = {0};
    for (int i = 0; i < 4; i++)
        if (fields[i]) {
            YOKE_TRY(new_vectors(temporary, flow->domain.cells, 1, &copies[i]));
            YOKE_TRY(yoke_vector_copy(fields[i], copies[i]));
        }
    for (int pass = 0; pass < passes; pass++) {
        YOKE_TRY(advance(flow, step));
        swap_fluxes(flow);
        YOKE_TRY(yoke_vector_axpby(2, flow->flux, -1, flow->previous_flux));
        flow->clock.step = step;
        for (int i = 0; i < 4; i++)
            if (fields[i])
                YOKE_TRY(yoke_vector_copy(copies[i], fields[i]));
    }
    return YOKE_OK;
}

/* From the cells' fields alone: makes them conserve mass, and finds the fluxes, their trend and the pressure.
 */
static yoke_status settle(struct flow *flow)
{
    const int passes = flow->domain.is_orthogonal ? ORTHOGONAL_PASSES : OBLIQUE_PASSES;
    for (int pass = 0; pass < passes; pass++)
        YOKE_TRY(project_start(flow));
    YOKE_TRY(yoke_vector_copy(flow->flux, flow->previous_flux));
    YOKE_TRY(prepare_first_step(flow));

    /* A developed flow's cells miss mass conservation in proportion to its step. A shorter one would answer
     * that with too large a pressure. */
    const bool is_start = flow->clock.steps == 0;
    const double step = is_start ? pace_first(flow) : flow->domain.settings->time.step;
    __attribute__((cleanup(algebra_free))) struct algebra temporary = {.runtime = flow->algebra.runtime};
    YOKE_TRY(find_first_pressure(flow, is_start ? passes : JUMP_PASSES, step, &temporary));
    return flow->forcing.varies_in_time ? flow_resume(flow) : prepare_first_step(flow);
}

yoke_status flow_start(struct flow *flow)
{
    const struct flow_case *settings = flow->domain.settings;
    for (int axis = 0; axis < flow->domain.dimensions; axis++)
        YOKE_TRY(set_from_formula(flow, &settings->initial.velocity[axis], 0, flow->momentum.field[axis]));
    YOKE_TRY(set_from_formula(flow, &settings->initial.pressure, 0, flow->pressure));
    if (flow->heat.components)
        YOKE_TRY(set_from_formula(flow, &settings->initial.temperature, flow->base_temperature,
                                  flow->heat.field[0]));
    YOKE_TRY(forcing_update(flow, 0, 0));
    return settle(flow);
}

yoke_status flow_jump(struct flow *flow, double steps, double time)
{
    struct clock *clock = &flow->clock;
    clock->steps += steps;
    clock->time = time;
    clock->step = clock->previous_step = 0;
    if (flow->forcing.varies_in_time)
        YOKE_TRY(forcing_update(flow, time, time));
    return settle(flow);
}
