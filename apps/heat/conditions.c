/* The foil, camera and heating, as options, as JSON and in messages, all from one table. */
#include "conditions.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define TOLERANCE 0.01

static const struct {
    const char *name, *value_name, *unit, *help;
    double min, max;
    bool polynomial;
} table[QUANTITIES] = {
    [THICKNESS] = {"thickness", "M", "m", "the foil's thickness in metres", 1e-9, 0.1, false},
    [DENSITY] = {"density", "RHO", "kg/m3", "its density in kg/m3", 50, 1e5, false},
    [HEAT_CAPACITY] = {"heat-capacity", "CP", "J/(kg K)",
                       "in J/(kg K); A:B:C is A + B T + C T^2, with T in Celsius", 10, 1e6, true},
    [CONDUCTIVITY] = {"conductivity", "K", "W/(m K)", "in W/(m K), or a polynomial as above", 1e-3, 1e5,
                      true},
    [PIXEL] = {"pixel", "M", "m", "a pixel's side on the foil, in metres", 1e-9, 0.1, false},
    [FRAME_INTERVAL] = {"frame-interval", "S", "s", "seconds between frames", 1e-9, 1e3, false},
    [HEATING] = {"heating", "Q", "W/m2", "the flux into the bottom face, in W/m2", 0, 1e9, false},
};

const struct conditions paper_conditions = {{[THICKNESS] = {25e-6},
                                             [DENSITY] = {7850},
                                             [HEAT_CAPACITY] = {462},
                                             [CONDUCTIVITY] = {62},
                                             [PIXEL] = {10e-6},
                                             [FRAME_INTERVAL] = {1e-3},
                                             [HEATING] = {5000}}};

struct conditions unknown_conditions(void)
{
    struct conditions conditions = {0};
    for (int q = 0; q < QUANTITIES; q++)
        conditions.terms[q][0] = NAN;
    return conditions;
}

int count_known(const struct conditions *conditions)
{
    int count = 0;
    for (int q = 0; q < QUANTITIES; q++)
        count += is_known(conditions, q);
    return count;
}

static int count_terms(const double *terms)
{
    int count = MAX_TERMS;
    while (count > 1 && terms[count - 1] == 0)
        count--;
    return count;
}

bool depends_on_temperature(const struct conditions *conditions)
{
    return count_terms(conditions->terms[HEAT_CAPACITY]) > 1 ||
           count_terms(conditions->terms[CONDUCTIVITY]) > 1;
}

double condition_at(const struct conditions *conditions, enum quantity quantity, double kelvin)
{
    double value = 0;
    for (int k = MAX_TERMS - 1; k >= 0; k--)
        value = value * (kelvin - ZERO_CELSIUS) + conditions->terms[quantity][k];
    return value;
}

void conditions_complete(struct conditions *conditions, const struct conditions *others)
{
    for (int q = 0; q < QUANTITIES; q++)
        if (!is_known(conditions, q))
            memcpy(conditions->terms[q], others->terms[q], sizeof others->terms[q]);
}

void condition_options_init(struct condition_options *options)
{
    *options = (struct condition_options){0};
    for (int q = 0; q < QUANTITIES; q++)
        options->options[q] = (struct command_option){table[q].name, 0, table[q].value_name, table[q].help,
                                                      .text = &options->texts[q]};
    options->options[QUANTITIES] = (struct command_option){
        "frame-rate", 0, "HZ", "frames a second, in place of --frame-interval", .text = &options->frame_rate};
}

/* A polynomial is checked where it is used, at the foil's temperatures. */
static yoke_status check_range(enum quantity q, const double *terms, const char *source)
{
    if (count_terms(terms) == 1 && !(terms[0] >= table[q].min && terms[0] <= table[q].max))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s%s is %g, but must be from %g to %g %s", source, table[q].name,
                         terms[0], table[q].min, table[q].max, table[q].unit);
    return YOKE_OK;
}

static yoke_status parse_terms(const char *option, const char *text, int most, double *terms)
{
    const char *next = text;
    for (int k = 0; k < most; k++) {
        char *end;
        terms[k] = strtod(next, &end);
        if (end == next || !isfinite(terms[k]) || (*end && *end != ':'))
            break;
        if (!*end)
            return YOKE_OK;
        next = end + 1;
    }
    return YOKE_FAIL(YOKE_ERROR_INPUT, "--%s takes a number%s, not '%s'", option,
                     most > 1 ? ", or up to four with colons between them" : "", text);
}

yoke_status condition_options_read(const struct condition_options *options, struct conditions *conditions)
{
    *conditions = unknown_conditions();
    if (options->frame_rate && options->texts[FRAME_INTERVAL])
        return YOKE_FAIL(YOKE_ERROR_INPUT, "give --frame-rate or --frame-interval, not both");
    if (options->frame_rate) {
        double rate;
        YOKE_TRY(parse_terms("frame-rate", options->frame_rate, 1, &rate));
        conditions->terms[FRAME_INTERVAL][0] = 1 / rate;
    }
    for (int q = 0; q < QUANTITIES; q++) {
        if (options->texts[q])
            YOKE_TRY(parse_terms(table[q].name, options->texts[q], table[q].polynomial ? MAX_TERMS : 1,
                                 conditions->terms[q]));
        if (is_known(conditions, q))
            YOKE_TRY(check_range(q, conditions->terms[q], "--"));
    }
    return YOKE_OK;
}

json_t *conditions_to_json(const struct conditions *conditions)
{
    json_t *object = json_object();
    for (int q = 0; q < QUANTITIES; q++) {
        const double *terms = conditions->terms[q];
        const int count = count_terms(terms);
        json_object_set_new(object, table[q].name,
                            count > 1 ? json_numbers(terms, count) : json_finite(*terms));
    }
    return object;
}

yoke_status conditions_from_json(const json_t *object, const char *path, struct conditions *conditions)
{
    *conditions = unknown_conditions();
    if (!json_is_object(object))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: has no object 'conditions'", path);
    for (int q = 0; q < QUANTITIES; q++) {
        const json_t *value = json_object_get(object, table[q].name);
        const size_t count = json_array_size(value);
        if (!value || json_is_null(value))
            continue;
        if (json_is_number(value))
            conditions->terms[q][0] = json_number_value(value);
        else if (!table[q].polynomial || count < 1 || count > MAX_TERMS ||
                 !json_read_numbers(value, conditions->terms[q], count))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: '%s' is not a number", path, table[q].name);
        if (check_range(q, conditions->terms[q], "") != YOKE_OK)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: %s", path, yoke_error_message());
    }
    return YOKE_OK;
}

__attribute__((format(printf, 2, 3))) static void append(struct conditions_text *to, const char *format, ...)
{
    const size_t used = strlen(to->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, arguments);
    va_end(arguments);
}

static void append_terms(struct conditions_text *to, const double *terms)
{
    for (int k = 0; k < count_terms(terms); k++)
        append(to, "%s%.8g", k ? ":" : "", terms[k]);
}

struct conditions_text conditions_describe(const struct conditions *conditions)
{
    struct conditions_text result = {""};
    for (int q = 0; q < QUANTITIES; q++) {
        append(&result, "%s%s ", q == 0 ? "" : q == PIXEL ? ",\n          " : ", ", table[q].name);
        if (is_known(conditions, q)) {
            append_terms(&result, conditions->terms[q]);
            append(&result, " %s", table[q].unit);
        } else {
            append(&result, "unknown");
        }
    }
    return result;
}

struct conditions_text conditions_as_options(const struct conditions *conditions)
{
    struct conditions_text result = {""};
    for (int q = 0; q < QUANTITIES; q++)
        if (is_known(conditions, q)) {
            append(&result, " --%s ", table[q].name);
            append_terms(&result, conditions->terms[q]);
        }
    return result;
}

struct conditions_text conditions_missing(const struct conditions *conditions)
{
    struct conditions_text result = {""};
    for (int q = 0; q < QUANTITIES; q++)
        if (!is_known(conditions, q))
            append(&result, " --%s %s", table[q].name, table[q].value_name);
    return result;
}

struct conditions_text conditions_differences(const struct conditions *given, const struct conditions *stored)
{
    struct conditions_text result = {""};
    for (int q = 0; q < QUANTITIES; q++) {
        bool differs = false;
        for (int k = 0; k < MAX_TERMS; k++)
            differs |= fabs(given->terms[q][k] - stored->terms[q][k]) > TOLERANCE * fabs(stored->terms[q][k]);
        if (!differs || !is_known(given, q) || !is_known(stored, q))
            continue;
        append(&result, "\n    --%s is ", table[q].name);
        append_terms(&result, given->terms[q]);
        append(&result, ", not ");
        append_terms(&result, stored->terms[q]);
        append(&result, " %s", table[q].unit);
    }
    return result;
}
