/* Lists the keys of a flow case, and reads their values. */
#include "case_keys.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In the order of their enums. */
static const char *const boundary_types[] = {"wall", "inflow", "outflow", "symmetry", "periodic", NULL};
static const char *const turbulence_models[] = {"none", "wale", NULL};
static const char *const slice_axes[] = {"x", "y", "z", "none", NULL};

#define IN_CASE(member) .offset = offsetof(struct flow_case, member)
#define IN_BOUNDARY(member, types) .offset = offsetof(struct boundary, member), .boundary_types = (types)
enum {
    WALL = 1 << BOUNDARY_WALL,
    INFLOW = 1 << BOUNDARY_INFLOW,
    OUTFLOW = 1 << BOUNDARY_OUTFLOW,
    PERIODIC = 1 << BOUNDARY_PERIODIC
};

const struct key case_keys[] = {
    {"mesh", "file", KEY_PATH, IN_CASE(mesh.file)},
    {"mesh", "cells", KEY_COUNTS, IN_CASE(mesh.box.cells), .range = POSITIVE},
    {"mesh", "size", KEY_VECTOR, IN_CASE(mesh.box.size), .range = POSITIVE},
    {"mesh", "origin", KEY_VECTOR, IN_CASE(mesh.box.origin)},
    {"mesh", "grading", KEY_VECTOR, IN_CASE(mesh.box.grading), .range = POSITIVE},
    {"mesh", "periodic", KEY_AXES, IN_CASE(mesh.box.periodic)},
    {"mesh", "simplices", KEY_FLAG, IN_CASE(mesh.box.simplices)},
    {"fluid", "viscosity", KEY_NUMBER, IN_CASE(fluid.viscosity), .range = NOT_NEGATIVE},
    {"fluid", "force", KEY_FORMULAS, IN_CASE(fluid.force)},
    {"temperature", "diffusivity", KEY_NUMBER, IN_CASE(temperature.diffusivity), .range = NOT_NEGATIVE},
    {"temperature", "prandtl", KEY_NUMBER, IN_CASE(temperature.prandtl), .range = POSITIVE},
    {"temperature", "gravity", KEY_VECTOR, IN_CASE(temperature.gravity)},
    {"temperature", "expansion", KEY_NUMBER, IN_CASE(temperature.expansion)},
    {"temperature", "reference", KEY_NUMBER, IN_CASE(temperature.reference)},
    {"turbulence", "model", KEY_CHOICE, IN_CASE(turbulence.model), .choices = turbulence_models},
    {"turbulence", "constant", KEY_NUMBER, IN_CASE(turbulence.constant), .range = POSITIVE},
    {"turbulence", "prandtl", KEY_NUMBER, IN_CASE(turbulence.prandtl), .range = POSITIVE},
    {"time", "end", KEY_NUMBER, IN_CASE(time.end), .range = POSITIVE},
    {"time", "step", KEY_NUMBER, IN_CASE(time.step), .range = POSITIVE},
    {"time", "courant", KEY_NUMBER, IN_CASE(time.courant), .range = POSITIVE},
    {"initial", "velocity", KEY_FORMULAS, IN_CASE(initial.velocity)},
    {"initial", "pressure", KEY_FORMULA, IN_CASE(initial.pressure)},
    {"initial", "temperature", KEY_FORMULA, IN_CASE(initial.temperature)},
    {"solver", "tolerance", KEY_NUMBER, IN_CASE(solver.tolerance), .range = BELOW_ONE},
    {"forecast", "model", KEY_PATH, IN_CASE(forecast.model)},
    {"forecast", "interval", KEY_COUNT, IN_CASE(forecast.interval), .range = POSITIVE},
    {"forecast", "frames", KEY_COUNT, IN_CASE(forecast.frames), .range = POSITIVE},
    {"forecast", "forecast_frames", KEY_COUNT, IN_CASE(forecast.forecast_frames), .range = POSITIVE},
    {"forecast", "cube", KEY_COUNT, IN_CASE(forecast.cube), .range = POSITIVE},
    {"forecast", "joint_components", KEY_FLAG, IN_CASE(forecast.joint_components)},
    {"forecast", "warm_up_steps", KEY_COUNT, IN_CASE(forecast.warm_up_steps), .range = NOT_NEGATIVE},
    {"forecast", "rest_steps", KEY_COUNT, IN_CASE(forecast.rest_steps), .range = NOT_NEGATIVE},
    {"forecast", "velocity_scale", KEY_NUMBER, IN_CASE(forecast.velocity_scale), .range = POSITIVE},
    {"forecast", "temperature_scale", KEY_NUMBER, IN_CASE(forecast.temperature_scale), .range = POSITIVE},
    {"forecast", "temperature_offset", KEY_NUMBER, IN_CASE(forecast.temperature_offset)},
    {"output", "directory", KEY_PATH, IN_CASE(output.directory)},
    {"output", "interval", KEY_NUMBER, IN_CASE(output.interval), .range = NOT_NEGATIVE},
    {"output", "sample_interval", KEY_NUMBER, IN_CASE(output.sample_interval), .range = NOT_NEGATIVE},
    {"output", "checkpoint_interval", KEY_NUMBER, IN_CASE(output.checkpoint_interval), .range = POSITIVE},
    {"output", "snapshot_steps", KEY_COUNT, IN_CASE(output.snapshot_steps), .range = NOT_NEGATIVE},
    {"output", "probes", KEY_PATH, IN_CASE(output.probes)},
    {"output", "reference_velocity", KEY_NUMBER, IN_CASE(output.reference_velocity), .range = POSITIVE},
    {"output", "reference_length", KEY_NUMBER, IN_CASE(output.reference_length), .range = POSITIVE},
    {"output", "reference_area", KEY_NUMBER, IN_CASE(output.reference_area), .range = POSITIVE},
    {"output", "reference_temperature", KEY_NUMBER, IN_CASE(output.reference_temperature), .range = POSITIVE},
    {"output", "slice", KEY_CHOICE, IN_CASE(output.slice_axis), .choices = slice_axes},
    {"output", "slice_position", KEY_NUMBER, IN_CASE(output.slice_position)},
    {"boundary", "type", KEY_CHOICE, IN_BOUNDARY(type, ~0u), .choices = boundary_types},
    {"boundary", "velocity", KEY_FORMULAS, IN_BOUNDARY(velocity, WALL | INFLOW)},
    {"boundary", "pressure", KEY_NUMBER, IN_BOUNDARY(pressure, OUTFLOW)},
    {"boundary", "temperature", KEY_FORMULA, IN_BOUNDARY(temperature, WALL | INFLOW)},
    {"boundary", "heat_flux", KEY_FORMULA, IN_BOUNDARY(heat_flux, WALL)},
    {"boundary", "partner", KEY_TEXT, IN_BOUNDARY(partner, PERIODIC)},
    {"boundary", "forces", KEY_FLAG, IN_BOUNDARY(forces, WALL)},
    {"boundary", "nusselt", KEY_FLAG, IN_BOUNDARY(nusselt, WALL)},
    {0},
};
_Static_assert(sizeof case_keys / sizeof *case_keys <= MAX_KEYS, "the notes have a line for each key");

bool is_boundary_key(const struct key *key)
{
    return key->boundary_types != 0;
}

static bool is_spelt(const char *typed, const char *name)
{
    for (; *typed && *name; typed++, name++)
        if (tolower((unsigned char)*typed) != *name && !(*name == '_' && (*typed == ' ' || *typed == '-')))
            return false;
    return !*typed && !*name;
}

const struct key *find_key(const char *section, const char *name)
{
    for (const struct key *key = case_keys; key->name; key++)
        if (is_spelt(section, key->section) && (!name || is_spelt(name, key->name)))
            return key;
    return NULL;
}

int key_line(const struct case_notes *notes, const char *section, const char *name)
{
    return notes->lines[find_key(section, name) - case_keys];
}

void list_name(struct name_list *list, const char *name)
{
    const size_t used = strlen(list->text), room = sizeof list->text - used;
    if (strlen(name) + sizeof ", , ..." <= room)
        snprintf(list->text + used, room, "%s%s", used ? ", " : "", name);
    else if (used < 3 || strcmp(list->text + used - 3, "...") != 0)
        snprintf(list->text + used, room, ", ...");
}

static yoke_status check_number(const struct key *key, const struct formula *formula)
{
    const double value = formula->constant;
    if (formula->program)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it cannot depend on x, y, z or t");
    if (key->range == NOT_NEGATIVE && value < 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it cannot be negative");
    if ((key->range == POSITIVE || key->range == BELOW_ONE) && value <= 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it must be above 0");
    if (key->range == BELOW_ONE && value >= 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it must be below 1");
    if (key->type == KEY_COUNTS && (value != floor(value) || value > YOKE_MESH_MAX_CELLS))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it takes whole numbers, up to %d cells in all",
                         YOKE_MESH_MAX_CELLS);
    if (key->type == KEY_COUNT && (value != floor(value) || value > INT32_MAX))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it takes a whole number, up to %d", INT32_MAX);
    return YOKE_OK;
}

static yoke_status store_numbers(const struct key *key, const char *text, void *place)
{
    struct formula values[FORMULAS_MAX] = {0};
    const bool one = key->type == KEY_NUMBER || key->type == KEY_COUNT;
    yoke_status status = formulas_parse(text, one ? 1 : 2, one ? 1 : 3, values);
    for (int i = 0; i < FORMULAS_MAX && values[i].given; i++) {
        status = status == YOKE_OK ? check_number(key, &values[i]) : status;
        if (status == YOKE_OK && (key->type == KEY_COUNT || key->type == KEY_COUNTS))
            ((int64_t *)place)[i] = (int64_t)values[i].constant;
        else if (status == YOKE_OK)
            ((double *)place)[i] = values[i].constant;
        formula_free(&values[i]);
    }
    return status;
}

int formula_count(const struct key *key)
{
    return key->type == KEY_FORMULAS ? 3 : key->type == KEY_FORMULA;
}

static yoke_status store_formulas(const struct key *key, const char *text, int line, struct formula *formulas)
{
    YOKE_TRY(formulas_parse(text, key->type == KEY_FORMULAS ? 2 : 1, formula_count(key), formulas));
    for (int i = 0; i < formula_count(key); i++)
        formulas[i].line = line;
    return YOKE_OK;
}

static yoke_status store_choice(const char *const *choices, const char *text, int *place)
{
    struct name_list list = {0};
    for (*place = 0; choices[*place]; ++*place) {
        if (is_spelt(text, choices[*place]))
            return YOKE_OK;
        list_name(&list, choices[*place]);
    }
    return YOKE_FAIL(YOKE_ERROR_INPUT, "it must be one of %s", list.text);
}

static yoke_status store_flag(const char *text, bool *place)
{
    int choice;
    YOKE_TRY(store_choice((const char *[]){"yes", "no", "true", "false", "on", "off", "1", "0", NULL}, text,
                          &choice));
    *place = choice % 2 == 0;
    return YOKE_OK;
}

static yoke_status store_axes(const char *text, bool place[3])
{
    if (is_spelt(text, "none"))
        return YOKE_OK;
    if (text[strspn(text, "xyzXYZ, \t")])
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it takes axes, such as 'x z', or none");
    for (int axis = 0; axis < 3; axis++)
        place[axis] = strchr(text, 'x' + axis) || strchr(text, 'X' + axis);
    return YOKE_OK;
}

/* After the first `folder` bytes of the case's path. */
static yoke_status store_text(const char *case_path, int folder, const char *text, char **place)
{
    if (asprintf(place, "%.*s%s", folder, case_path, text) >= 0)
        return YOKE_OK;
    *place = NULL;
    return NO_MEMORY_FOR_CASE;
}

yoke_status store_value(const struct flow_case *flow_case, const struct key *key, const char *text, int line,
                        void *record)
{
    void *place = (char *)record + key->offset;
    const char *slash = strrchr(flow_case->path, '/');
    switch (key->type) {
    case KEY_FORMULA:
    case KEY_FORMULAS:
        return store_formulas(key, text, line, place);
    case KEY_AXES:
        return store_axes(text, place);
    case KEY_FLAG:
        return store_flag(text, place);
    case KEY_CHOICE:
        return store_choice(key->choices, text, place);
    case KEY_TEXT:
        return store_text("", 0, text, place);
    case KEY_PATH:
        return store_text(flow_case->path, slash && *text != '/' ? slash + 1 - flow_case->path : 0, text,
                          place);
    default:
        return store_numbers(key, text, place);
    }
}

void free_values(void *record, bool is_boundary)
{
    for (const struct key *key = case_keys; key->name; key++) {
        if (is_boundary_key(key) != is_boundary)
            continue;
        void *place = (char *)record + key->offset;
        for (int i = 0; i < formula_count(key); i++)
            formula_free((struct formula *)place + i);
        if (key->type == KEY_TEXT || key->type == KEY_PATH)
            free(*(char **)place);
    }
}

void free_boundary(struct boundary *boundary)
{
    free_values(boundary, true);
    free(boundary->name);
    free(boundary->notes);
}
