/* Reads and evaluates the values of a flow case, with muParser. */
#include "case_formula.h"

#include <math.h>
#include <muParserDLL.h>
#include <stdlib.h>
#include <string.h>

struct formula_program {
    muParserHandle_t parser;
    double variables[4]; /* x, y, z, t */
};

void formula_free(struct formula *formula)
{
    if (formula->program && formula->program->parser)
        mupRelease(formula->program->parser);
    free(formula->program);
    formula->program = NULL;
}

double formula_value(const struct formula *formula, const double position[3], double time)
{
    if (!formula->program)
        return formula->constant;
    memcpy(formula->program->variables, position, 3 * sizeof *position);
    formula->program->variables[3] = time;
    return mupEval(formula->program->parser);
}

static yoke_status compile(const char *text, struct formula *formula)
{
    static const char *const names[] = {"x", "y", "z", "t"};
    struct formula_program *program = formula->program = calloc(1, sizeof *program);
    if (!program || !(program->parser = mupCreate(muBASETYPE_FLOAT)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory");
    for (int i = 0; i < 4; i++)
        mupDefineVar(program->parser, names[i], &program->variables[i]);
    mupDefineConst(program->parser, "pi", M_PI);
    mupSetExpr(program->parser, text);
    formula->constant = mupEval(program->parser);
    if (mupError(program->parser))
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "'%.200s' is neither a number nor a formula in x, y, z and t. %.200s", text,
                         mupGetErrorMsg(program->parser));
    for (int i = mupGetExprVarNum(program->parser) - 1; i >= 0; i--) {
        const char *name;
        double *variable;
        mupGetExprVar(program->parser, i, &name, &variable);
        *(*name == 't' ? &formula->varies_in_time : &formula->varies_in_space) = true;
    }
    if (!formula->varies_in_space && !formula->varies_in_time)
        formula_free(formula);
    return YOKE_OK;
}

/* muParser would take it for an assignment. */
static bool has_lone_equals(const char *text)
{
    for (const char *sign = strchr(text, '='); sign; sign = strchr(sign + 1, '='))
        if (sign[1] != '=' && (sign == text || !strchr("<>!=", sign[-1])))
            return true;
    return false;
}

static yoke_status parse_one(char *text, struct formula *formula)
{
    char *end;
    *formula = (struct formula){.given = true, .constant = strtod(text, &end)};
    if (has_lone_equals(text))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "'%.200s' has an '='; a comparison is '=='", text);
    if (end == text || *end)
        YOKE_TRY(compile(text, formula));
    if (!formula->program && !isfinite(formula->constant))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "'%.200s' is not a finite number", text);
    return YOKE_OK;
}

/* The first of `separators` that is outside all brackets, or the text's end. */
static char *find_outer(char *text, const char *separators)
{
    for (int depth = 0; *text && (depth > 0 || !strchr(separators, *text)); text++)
        depth += (*text == '(') - (*text == ')');
    return text;
}

/* (1 0 0) and [1, 0, 0] are 1 0 0. */
static char *without_brackets(char *text)
{
    char *end = *text == '(' ? find_outer(text + 1, ")") : *text == '[' ? find_outer(text + 1, "]") : text;
    if (end == text || !*end || end[1])
        return text;
    *end = '\0';
    return text + 1;
}

static yoke_status parse_parts(char *text, int least, int most, struct formula *formulas)
{
    const bool commas = *find_outer(text, ",");
    const char *separators = commas || most == 1 ? "," : " \t";
    char *parts[FORMULAS_MAX];
    int count = 0;
    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t"), count++) {
        char *end = find_outer(text, separators);
        if (count < most)
            parts[count] = text;
        text = end + (*end != '\0');
        *end = '\0';
    }
    if (count > most && most == 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it takes one value, and a decimal needs a point, not a comma");
    if (count < least || count > most)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "it takes %d to %d values, not %d. Part them by commas if one has a space in it, "
                         "and write decimals with a point",
                         least, most, count);
    for (int i = 0; i < count; i++)
        YOKE_TRY(parse_one(parts[i], &formulas[i]));
    return YOKE_OK;
}

/* Python's power, and the space, minus and dash of text pasted from a page. */
static void respell(char *text)
{
    static const char *const spellings[][2] = {
        {"**", "^"}, {"\u00a0", " "}, {"\u2212", "-"}, {"\u2013", "-"}};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        for (char *found = text; (found = strstr(found, spellings[i][0]));) {
            const char *rest = found + strlen(spellings[i][0]);
            *found++ = *spellings[i][1];
            memmove(found, rest, strlen(rest) + 1);
        }
}

yoke_status formulas_parse(const char *text, int least, int most, struct formula *formulas)
{
    char *copy = strdup(text);
    if (!copy)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory");
    respell(copy);
    const yoke_status status = parse_parts(without_brackets(copy), least, most, formulas);
    free(copy);
    return status;
}
