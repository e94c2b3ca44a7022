/* Parses a command's arguments and prints its help, both from its lists of options. */
#include "command.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OPTIONS 64
#define FIRST_LONG_CODE 256

struct parser {
    const struct command *command;
    int count;
    const struct command_option *options[MAX_OPTIONS];
    struct option long_options[MAX_OPTIONS + 2];
    char letters[2 * MAX_OPTIONS + 4];
};

static void parser_add(struct parser *parser, const struct command_option *option)
{
    const int code = option->letter ? option->letter : FIRST_LONG_CODE + parser->count;
    parser->long_options[parser->count] =
        (struct option){option->name, option->flag ? no_argument : required_argument, NULL, code};
    parser->options[parser->count++] = option;
    if (option->letter)
        sprintf(strchr(parser->letters, '\0'), "%c%s", option->letter, option->flag ? "" : ":");
}

static void print_help(const struct parser *parser)
{
    const struct command *command = parser->command;
    printf("usage: yoke %s [OPTIONS] %s\n\n%s\n\n", command->name, command->operands, command->summary);
    for (int i = 0; i < parser->count; i++) {
        const struct command_option *option = parser->options[i];
        char typed[64];
        snprintf(typed, sizeof typed, "--%s %s", option->name, option->flag ? "" : option->value_name);
        if (option->letter)
            printf("  -%c, %-22s %s\n", option->letter, typed, option->help);
        else
            printf("      %-22s %s\n", typed, option->help);
    }
    printf("\nexample: %s\n", command->example);
}

static yoke_status store_number(const struct command_option *option, const char *text)
{
    char *end;
    errno = 0;
    const long long whole = option->integer ? strtoll(text, &end, 10) : 0;
    const double value = option->integer ? (double)whole : strtod(text, &end);
    const char *kind = option->integer ? "whole number" : "number";
    if (end == text || *end || errno || !isfinite(value))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "--%s takes a %s, not '%s'", option->name, kind, text);
    if (option->min < option->max && (value < option->min || value > option->max))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "--%s takes a %s from %.10g to %.10g, not %s", option->name, kind,
                         option->min, option->max, text);
    if (option->integer)
        *option->integer = whole;
    else
        *option->real = value;
    return YOKE_OK;
}

static yoke_status append(const struct command_option *option, const char *text)
{
    for (int i = 0; i < option->repeats; i++)
        if (!option->text[i]) {
            option->text[i] = text;
            return YOKE_OK;
        }
    return YOKE_FAIL(YOKE_ERROR_INPUT, "--%s can be given at most %d times", option->name,
                     (int)option->repeats);
}

static yoke_status store(const struct command_option *option, const char *text)
{
    if (option->repeats)
        return append(option, text);
    if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = text;
    else
        return store_number(option, text);
    return YOKE_OK;
}

static yoke_status parse_options(const struct command *command, int argc, char **argv,
                                 const struct command_option *const *lists, bool stop_at_operand)
{
    struct parser parser = {.command = command};
    snprintf(parser.letters, sizeof parser.letters, "%s:", stop_at_operand ? "+" : "");
    for (; *lists; lists++)
        for (const struct command_option *option = *lists; option->name; option++)
            parser_add(&parser, option);
    bool help = false;
    const struct command_option help_option = {"help", 'h', .help = "print this text", .flag = &help};
    parser_add(&parser, &help_option);

    for (int code; (code = getopt_long(argc, argv, parser.letters, parser.long_options, NULL)) != -1;) {
        if (code == ':' || code == '?')
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s %s; see 'yoke %s --help'",
                             code == ':' ? "a value must follow" : "unknown option", argv[optind - 1],
                             command->name);
        for (int i = 0; i < parser.count; i++)
            if (parser.long_options[i].val == code)
                YOKE_TRY(store(parser.options[i], optarg));
    }
    if (help) {
        print_help(&parser);
        exit(EXIT_SUCCESS);
    }
    return YOKE_OK;
}

static yoke_status usage_error(const struct command *command, const char *problem)
{
    return YOKE_FAIL(YOKE_ERROR_INPUT, "%s\nusage: yoke %s [OPTIONS] %s", problem, command->name,
                     command->operands);
}

yoke_status parse_operand_list(const struct command *command, int argc, char **argv,
                               const struct command_option *const *lists, int least, char ***operands)
{
    YOKE_TRY(parse_options(command, argc, argv, lists, false));
    *operands = argv + optind;
    return argc - optind >= least ? YOKE_OK : usage_error(command, "an argument is missing");
}

yoke_status parse_arguments(const struct command *command, int argc, char **argv,
                            const struct command_option *const *lists, const char **operands, int count)
{
    char **given;
    YOKE_TRY(parse_operand_list(command, argc, argv, lists, count, &given));
    if (given[count])
        return usage_error(command, "too many arguments");
    for (int i = 0; i < count; i++)
        operands[i] = given[i];
    return YOKE_OK;
}

yoke_status parse_leading_options(const struct command *command, int argc, char **argv,
                                  const struct command_option *const *lists, char ***rest)
{
    YOKE_TRY(parse_options(command, argc, argv, lists, true));
    *rest = argv + optind;
    return optind < argc ? YOKE_OK : usage_error(command, "an argument is missing");
}

yoke_status parse_choice(const char *option, const char *text, const char *(*name_of)(int), int *value)
{
    *value = 0;
    if (!text)
        return YOKE_OK;
    for (*value = 1; name_of(*value); ++*value)
        if (strcasecmp(text, name_of(*value)) == 0)
            return YOKE_OK;
    yoke_error_set("--%s takes %s", option, name_of(1));
    for (int other = 2; name_of(other); other++)
        yoke_error_set("%s%s%s", yoke_error_message(), name_of(other + 1) ? ", " : " or ", name_of(other));
    return YOKE_FAIL(YOKE_ERROR_INPUT, "%s, not '%s'", yoke_error_message(), text);
}
