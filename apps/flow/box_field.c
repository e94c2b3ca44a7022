/* Copies a flow's velocity and temperature to and from one array on rank 0. */
#include "box_field.h"

int box_field_components(const struct flow *flow)
{
    return flow->domain.dimensions + flow->heat.components;
}

yoke_status box_field_create(struct flow *flow, double **values)
{
    return NEW_ARRAY(&flow->algebra, *values, box_field_components(flow) * flow->domain.mesh->cells);
}

yoke_status box_field_get(const struct flow *flow, double *values)
{
    const int64_t cells = flow->domain.mesh->cells;
    for (int axis = 0; axis < flow->domain.dimensions; axis++, values += cells)
        YOKE_TRY(yoke_vector_get(flow->momentum.field[axis], values));
    if (!flow->heat.components)
        return YOKE_OK;
    YOKE_TRY(yoke_vector_get(flow->heat.field[0], values));
    for (int64_t cell = 0; cell < cells; cell++)
        values[cell] += flow->base_temperature;
    return YOKE_OK;
}

yoke_status box_field_set(struct flow *flow, double *values)
{
    const int64_t cells = flow->domain.mesh->cells;
    for (int axis = 0; axis < flow->domain.dimensions; axis++, values += cells)
        YOKE_TRY(yoke_vector_set(flow->momentum.field[axis], values));
    if (!flow->heat.components)
        return YOKE_OK;
    for (int64_t cell = 0; cell < cells; cell++)
        values[cell] -= flow->base_temperature;
    return yoke_vector_set(flow->heat.field[0], values);
}
