/* Chooses each step's length from bounds on the eigenvalues, and notices a flow that has blown up. */
#include "flow.h"

#include <inttypes.h>

#define DEFAULT_COURANT 2.0
/* The step is held while it lies in this band below the limit, as a steady one makes the pressure easier to
 * foresee. */
#define LEAST_SHARE 0.85
#define CHOSEN_SHARE 0.92
#define MOST_SHARE 0.98
#define FIRST_SHARE 0.5
#define MAX_GROWTH 1.3
/* For convection's correction on skewed faces. It is measured: the strict bound is three times the largest
 * eigenvalue. The tests hold it against the power method. */
#define CORRECTION_ALLOWANCE 0.6
/* Stability says nothing of how fast a formula changes. */
#define MIN_FORCED_STEPS 1000

/* No sound run comes near these: a Courant number, the fall of a chosen step, and a range of temperatures. */
#define WILD_COURANT 50
#define WILD_SHRINKING 1e5
#define WILD_TEMPERATURE 1e12

YOKE_KERNEL(largest_product, "", 1, YOKE_MAX, out[0] = ax;);
YOKE_KERNEL(extremes, "r", 2, YOKE_MAX, out[0] = v[0]; out[1] = -v[0];);

/* Gershgorin's bound for V^1/2 C V^-1/2. Among cells of one size it is the usual Courant number. */
static double turnover_row(const void *context, int64_t cell, struct rows *rows)
{
    const struct flow *flow = context;
    const yoke_mesh *mesh = flow->domain.mesh;
    const double *corrections = flow->momentum.corrections;
    FOR_FACES(mesh, cell, face)
    {
        const int64_t other = across(mesh, face, cell);
        const double volume = sqrt(mesh->cell_volume[cell] * mesh->cell_volume[other < 0 ? cell : other]);
        const double weight = 0.5 + (corrections ? CORRECTION_ALLOWANCE * corrections[face] : 0);
        rows_add(rows, face, other == cell ? 0 : weight / volume);
    }
    return KEEP_ZEROS;
}

yoke_status pace_create(struct flow *flow)
{
    const struct domain *domain = &flow->domain;
    const yoke_mesh *mesh = domain->mesh;
    double width = INFINITY, longest_side = 0;
    for (int64_t face = 0; face < mesh->faces; face++)
        width = fmin(width, length(domain->shapes[face].span) * (face < mesh->inner_faces ? 1 : 2));
    for (int axis = 0; axis < mesh->dimensions; axis++)
        longest_side = fmax(longest_side, mesh->high[axis] - mesh->low[axis]);
    double sizes[] = {width, longest_side};
    YOKE_TRY(yoke_runtime_broadcast(flow->algebra.runtime, sizes, 2));
    flow->smallest_width = sizes[0];
    flow->slowest_decay = fmax(flow->momentum.diffusivity, flow->heat.diffusivity) * domain->dimensions *
                          pow(2 * M_PI / sizes[1], 2);
    YOKE_TRY(new_scalars(&flow->algebra, 3, flow->largest));
    return matrix_make(&flow->algebra, domain->cells, domain->faces, turnover_row, flow, &flow->turnover);
}

static yoke_status report_blow_up(struct flow *flow, const char *quantity, yoke_vector *field)
{
    const yoke_mesh *mesh = flow->domain.mesh;
    YOKE_TRY(yoke_vector_get(field, flow->scratch));
    if (mesh->cells == 0)
        return yoke_runtime_agree(flow->algebra.runtime, YOKE_OK);
    int64_t worst = 0;
    for (int64_t cell = 0; cell < mesh->cells && !isnan(flow->scratch[worst]); cell++)
        if (!(fabs(flow->scratch[cell]) <= fabs(flow->scratch[worst])))
            worst = cell;
    const double *place = mesh->cell_centroid[worst];
    return yoke_runtime_agree(
        flow->algebra.runtime,
        YOKE_FAIL(YOKE_ERROR_NUMERICAL,
                  "the %s blew up at step %.0f (t = %g), in cell %" PRId64 " at (%g, %g, %g): %s", quantity,
                  flow->clock.steps, flow->clock.time, mesh->cell_tag[worst], place[0], place[1], place[2],
                  flow->domain.settings->time.step > 0 ? "shorten [time] step, or leave it to Yoke"
                                                       : "look at the mesh there, or lower [time] courant"));
}

static yoke_status submit_measures(struct flow *flow)
{
    struct algebra *algebra = &flow->algebra;
    if (flow->eddy.rate) {
        YOKE_TRY(eddy_update(&flow->eddy));
        YOKE_TRY(RUN(algebra, largest_product, .result = flow->largest[2], .matrix = flow->eddy.stiffness,
                     .x = flow->eddy.rate));
    }
    if (flow->heat.components)
        YOKE_TRY(RUN(algebra, extremes, .vectors = {flow->heat.field[0]}, .result = flow->largest[1]));
    return RUN(algebra, largest_product, .result = flow->largest[0], .matrix = flow->turnover,
               .x = flow->face_work);
}

yoke_status pace_measure(struct flow *flow)
{
    const struct forcing *forcing = &flow->forcing;
    double convection, range[2] = {0}, eddies = 0;
    YOKE_TRY(submit_measures(flow));
    YOKE_TRY(yoke_scalar_get(flow->largest[0], &convection, 1));
    if (flow->heat.components)
        YOKE_TRY(yoke_scalar_get(flow->largest[1], range, 2));
    if (flow->eddy.rate) {
        YOKE_TRY(yoke_scalar_get(flow->largest[2], &eddies, 1));
        eddies /= flow->momentum.eddy_factor;
    }
    if (!(range[0] + range[1] < WILD_TEMPERATURE))
        return report_blow_up(flow, "temperature", flow->heat.field[0]);
    const bool is_fixed_step = flow->domain.settings->time.step > 0;
    if (!(is_fixed_step ? convection * flow->clock.step < WILD_COURANT
                        : convection * flow->clock.longest_step < WILD_SHRINKING)) {
        YOKE_TRY(add_product(&flow->algebra, flow->cell_work, NULL, 1, flow->turnover, flow->face_work));
        return report_blow_up(flow, "flow", flow->cell_work);
    }
    const double contrast =
        fmax(range[0], forcing->scales.hottest) + fmax(range[1], -forcing->scales.coldest);
    flow->rates = (struct rates){convection,
                                 fmax(flow->momentum.stiffness + eddies * flow->momentum.eddy_factor,
                                      flow->heat.stiffness + eddies * flow->heat.eddy_factor),
                                 sqrt(buoyancy_of(flow->domain.settings) * contrast / flow->smallest_width +
                                      forcing->scales.acceleration)};
    return YOKE_OK;
}

static double longest_step(const struct flow *flow)
{
    const struct flow_case *settings = flow->domain.settings;
    const struct polynomial *widest = &polynomials[polynomial_count - 1];
    const struct rates *rates = &flow->rates;
    const double courant = settings->time.courant > 0 ? settings->time.courant : DEFAULT_COURANT;
    double rate = fmax(rates->convection, flow->forcing.scales.wall_rate) / courant;
    rate = fmax(rate, rates->diffusion / widest->diffusion);
    /* On a coarse mesh, diffusion's error in time would otherwise outgrow that in space. */
    rate = fmax(rate, sqrt(rates->diffusion * flow->slowest_decay));
    rate = fmax(rate, rates->acceleration);
    if (settings->time.step > 0) /* then no result may depend on the end, which a restart can move */
        return 1 / rate;
    return 1 / fmax(rate, (flow->forcing.varies_in_time ? MIN_FORCED_STEPS : 1) / settings->time.end);
}

double pace_first(const struct flow *flow)
{
    const double fixed = flow->domain.settings->time.step;
    return fmin(FIRST_SHARE * longest_step(flow), fixed > 0 ? fixed : INFINITY);
}

double pace_choose(struct flow *flow, double stop)
{
    struct clock *clock = &flow->clock;
    const double longest = longest_step(flow);
    if (flow->domain.settings->time.step > 0)
        clock->pace = flow->domain.settings->time.step;
    else if (clock->pace == 0)
        clock->pace = pace_first(flow);
    else if (clock->pace < LEAST_SHARE * longest || clock->pace > MOST_SHARE * longest)
        clock->pace = fmin(CHOSEN_SHARE * longest, MAX_GROWTH * clock->pace);
    const double left = stop - clock->time;
    return left / fmax(1, ceil(left / clock->pace - 1e-6));
}
