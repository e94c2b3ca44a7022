/* Checks a flow case's keys against each other, and fills in the defaults that depend on them. */
#include "case_keys.h"

#include <math.h>
#include <string.h>

#define MAX_STEPS 1e12
#define MAX_FIELD_FILES 1e6

static yoke_status require_key(const struct flow_case *flow_case, const char *section, const char *name)
{
    if (key_line(flow_case->notes, section, name))
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: [%s] needs '%s'", flow_case->path, section, name);
}

static yoke_status refuse_both(const struct flow_case *flow_case, const struct case_notes *notes,
                               const char *section, const char *first, const char *second)
{
    const int line = key_line(notes, section, first), other = key_line(notes, section, second);
    if (!line || !other)
        return YOKE_OK;
    return BAD_CASE(flow_case, line > other ? line : other, "give '%s' or '%s', not both", first, second);
}

static yoke_status check_mesh(const struct flow_case *flow_case)
{
    const struct key *file = find_key("mesh", "file");
    for (const struct key *key = file + 1; strcmp(key->section, "mesh") == 0; key++)
        YOKE_TRY(refuse_both(flow_case, flow_case->notes, "mesh", "file", key->name));
    if (flow_case->mesh.file || flow_case->mesh.box.cells[0])
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: [mesh] needs 'file', or 'cells' for a box", flow_case->path);
}

static yoke_status check_count(const struct flow_case *flow_case, const char *section, const char *name,
                               double interval, double most, const char *things)
{
    if (interval == 0 || flow_case->time.end / interval <= most)
        return YOKE_OK;
    return BAD_CASE(flow_case, key_line(flow_case->notes, section, name),
                    "this %s gives %.3g %s up to the end, and the limit is %g", name,
                    flow_case->time.end / interval, things, most);
}

static yoke_status complete_temperature(struct flow_case *flow_case)
{
    const struct case_notes *notes = flow_case->notes;
    YOKE_TRY(refuse_both(flow_case, notes, "temperature", "diffusivity", "prandtl"));
    if (flow_case->temperature.prandtl)
        flow_case->temperature.diffusivity = flow_case->fluid.viscosity / flow_case->temperature.prandtl;
    else
        YOKE_TRY(require_key(flow_case, "temperature", "diffusivity"));
    if (key_line(notes, "temperature", "gravity"))
        YOKE_TRY(require_key(flow_case, "temperature", "expansion"));
    if (key_line(notes, "temperature", "expansion"))
        YOKE_TRY(require_key(flow_case, "temperature", "gravity"));
    if (!flow_case->initial.temperature.given)
        flow_case->initial.temperature.constant = flow_case->temperature.reference;
    return YOKE_OK;
}

static yoke_status check_needs_temperature(const struct flow_case *flow_case, const struct case_notes *notes,
                                           const char *section, const char *name)
{
    const int line = key_line(notes, section, name);
    if (!line || flow_case->temperature.solved)
        return YOKE_OK;
    return BAD_CASE(flow_case, line, "'%s' needs a [temperature] section with the diffusivity", name);
}

static yoke_status check_boundary(const struct flow_case *flow_case, const struct boundary *boundary)
{
    const struct key *type = find_key("boundary", "type");
    if (!key_line(boundary->notes, "boundary", "type"))
        return BAD_CASE(flow_case, boundary->line, "[boundary %s] needs a 'type', such as wall",
                        boundary->name);
    for (const struct key *key = type; key->name && is_boundary_key(key); key++)
        if (boundary->notes->lines[key - case_keys] && !(key->boundary_types >> boundary->type & 1))
            return BAD_CASE(flow_case, boundary->notes->lines[key - case_keys],
                            "a boundary of type %s takes no '%s'", type->choices[boundary->type], key->name);
    YOKE_TRY(refuse_both(flow_case, boundary->notes, "boundary", "temperature", "heat_flux"));
    for (const char *const *name = (const char *[]){"temperature", "heat_flux", "nusselt", NULL}; *name;
         name++)
        YOKE_TRY(check_needs_temperature(flow_case, boundary->notes, "boundary", *name));
    const char *missing = !boundary->velocity[0].given                                    ? "velocity"
                          : flow_case->temperature.solved && !boundary->temperature.given ? "temperature"
                                                                                          : NULL;
    if (boundary->type == BOUNDARY_INFLOW && missing)
        return BAD_CASE(flow_case, boundary->line, "the inflow '%s' needs a '%s'", boundary->name, missing);
    return YOKE_OK;
}

static yoke_status check_whole_steps(const struct flow_case *flow_case, const char *section, const char *name,
                                     double time)
{
    const double steps = time / flow_case->time.step;
    if (fabs(steps - round(steps)) <= 1e-6)
        return YOKE_OK;
    return BAD_CASE(
        flow_case, key_line(flow_case->notes, section, name),
        "'%s' is %.9g steps; it must be a whole number of them, to keep a model's frames evenly spaced", name,
        steps);
}

/* A model knows its frames by their place in an array and by their order alone. */
static yoke_status check_even_frames(const struct flow_case *flow_case, const char *section, const char *name)
{
    const int line = key_line(flow_case->notes, section, name);
    if (flow_case->mesh.file || flow_case->mesh.box.simplices)
        return BAD_CASE(flow_case, line, "'%s' needs a box from [mesh] cells, without simplices", name);
    if (flow_case->time.step == 0)
        return BAD_CASE(flow_case, line, "'%s' needs a fixed [time] step", name);
    YOKE_TRY(check_whole_steps(flow_case, "time", "end", flow_case->time.end));
    return check_whole_steps(flow_case, "output", "interval", flow_case->output.interval);
}

static yoke_status check_forecast(const struct flow_case *flow_case)
{
    const struct case_notes *notes = flow_case->notes;
    for (const struct key *key = find_key("forecast", NULL); strcmp(key->section, "forecast") == 0; key++)
        if (notes->lines[key - case_keys])
            YOKE_TRY(require_key(flow_case, "forecast", "model"));
    if (!flow_case->forecast.model)
        return YOKE_OK;
    YOKE_TRY(require_key(flow_case, "forecast", "interval"));
    YOKE_TRY(check_needs_temperature(flow_case, notes, "forecast", "temperature_scale"));
    YOKE_TRY(check_needs_temperature(flow_case, notes, "forecast", "temperature_offset"));
    YOKE_TRY(check_even_frames(flow_case, "forecast", "model"));
    if (flow_case->mesh.box.cells[2] == 0)
        return BAD_CASE(flow_case, key_line(notes, "forecast", "model"), "a model's cubes need a 3D box");
    return YOKE_OK;
}

yoke_status complete_case(struct flow_case *flow_case)
{
    YOKE_TRY(check_mesh(flow_case));
    YOKE_TRY(require_key(flow_case, "fluid", "viscosity"));
    YOKE_TRY(require_key(flow_case, "time", "end"));
    YOKE_TRY(refuse_both(flow_case, flow_case->notes, "time", "step", "courant"));
    YOKE_TRY(check_count(flow_case, "time", "step", flow_case->time.step, MAX_STEPS, "steps"));
    YOKE_TRY(check_count(flow_case, "output", "interval", flow_case->output.interval, MAX_FIELD_FILES,
                         "files of fields"));
    YOKE_TRY(check_needs_temperature(flow_case, flow_case->notes, "initial", "temperature"));
    if (flow_case->temperature.solved)
        YOKE_TRY(complete_temperature(flow_case));
    if (key_line(flow_case->notes, "turbulence", "constant") ||
        key_line(flow_case->notes, "turbulence", "prandtl"))
        YOKE_TRY(require_key(flow_case, "turbulence", "model"));
    for (int i = 0; i < flow_case->boundary_count; i++)
        YOKE_TRY(check_boundary(flow_case, &flow_case->boundaries[i]));
    YOKE_TRY(check_forecast(flow_case));
    if (flow_case->output.snapshot_steps)
        YOKE_TRY(check_even_frames(flow_case, "output", "snapshot_steps"));
    if (flow_case->output.directory)
        return YOKE_OK;
    return store_value(flow_case, find_key("output", "directory"), "out", 0, flow_case);
}
