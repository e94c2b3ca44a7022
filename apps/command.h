/* A subcommand of `yoke`, and the description of its options that drives parsing and --help. */
#ifndef YOKE_APPS_COMMAND_H
#define YOKE_APPS_COMMAND_H

#include <yoke/yoke.h>

#include <stdbool.h>
#include <stdint.h>

/* A command returns its exit status; main prints yoke_error_message() if that is not YOKE_OK, unless a
 * rank has emptied it to leave the telling to another. */
struct command {
    const char *name;     /* as typed after `yoke` */
    const char *operands; /* for the usage line */
    const char *summary;
    const char *example;
    yoke_status (*run)(const struct command *command, int argc, char **argv);
};

/* Exactly one of the four pointers is set, and says where the value goes. A list ends with {0}. */
struct command_option { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order of --help */
    const char *name;
    char letter;
    const char *value_name;
    const char *help;
    bool *flag;
    const char **text;
    int64_t *integer;
    double *real;
    double min, max; /* of a number; both 0: any finite value */
    int64_t repeats; /* not 0: `text` is a list, at first of NULLs, that takes up to this many values */
};

/* Stores the options of `lists`, which ends with NULL, and the `count` operands. Exits after --help. */
yoke_status parse_arguments(const struct command *command, int argc, char **argv,
                            const struct command_option *const *lists, const char **operands, int count);

/* The same for at least `least` operands, whose list ends with NULL. */
yoke_status parse_operand_list(const struct command *command, int argc, char **argv,
                               const struct command_option *const *lists, int least, char ***operands);

/* For a command that runs another: options end at the first operand, and `rest` points to it. */
yoke_status parse_leading_options(const struct command *command, int argc, char **argv,
                                  const struct command_option *const *lists, char ***rest);

/* Finds the value, from 1, that `name_of` calls `text`; its names end with NULL. No text gives 0. */
yoke_status parse_choice(const char *option, const char *text, const char *(*name_of)(int), int *value);

#endif
