/* The yoke command: finds the subcommand, and turns its status into a message and an exit status. */
#include "command.h"
#include "shared.h"
#include "stopping.h"

#include <errno.h>
#include <string.h>

extern const struct command infer_command;
extern const struct command info_command;
extern const struct command model_command;
extern const struct command precision_command;
extern const struct command solve_command;
extern const struct command spmv_command;
extern const struct command mesh_command;
extern const struct command run_program_command;
extern const struct command trace_command;
extern const struct command fuse_command;
extern const struct command flow_command;
extern const struct command heat_generate_command;
extern const struct command heat_train_command;
extern const struct command heat_predict_command;

static const struct command *const commands[] = {
    &infer_command,       &model_command, &precision_command,     &solve_command,      &spmv_command,
    &mesh_command,        &flow_command,  &heat_generate_command, &heat_train_command, &heat_predict_command,
    &run_program_command, &trace_command, &fuse_command,          &info_command,       NULL,
};

/* What follows `group` in a name of two words, such as "heat train"; else NULL. */
static const char *name_in_group(const struct command *command, const char *group)
{
    const size_t length = strlen(group);
    return strncmp(command->name, group, length) == 0 && command->name[length] == ' '
               ? command->name + length + 1
               : NULL;
}

/* Those of one group, or with NULL all. */
static void print_commands(FILE *stream, const char *group)
{
    const char *example = NULL;
    fputs("usage: yoke COMMAND [OPTIONS]\n\nYoke puts CPUs and GPUs to work on the same job.\n\n", stream);
    for (const struct command *const *command = commands; *command; command++)
        if (!group || name_in_group(*command, group)) {
            fprintf(stream, "  %-14s %s\n", (*command)->name, (*command)->summary);
            example = example ? example : (*command)->example;
        }
    fprintf(stream, "\n'yoke COMMAND --help' lists a command's options.\nexample: %s\n",
            example ? example : "");
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static yoke_status dispatch_group(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    for (const struct command *const *command = commands; *command; command++) {
        const char *name = name_in_group(*command, argv[0]);
        if (name && strcmp(name, word) == 0)
            return (*command)->run(*command, argc - 1, argv + 1);
    }
    print_commands(asks_for_help(word) ? stdout : stderr, argv[0]);
    return asks_for_help(word) ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_INPUT, "name one of these commands");
}

static yoke_status dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_commands(stderr, NULL);
        return YOKE_FAIL(YOKE_ERROR_INPUT, "name a command");
    }
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(argv[1], (*command)->name) == 0)
            return (*command)->run(*command, argc - 1, argv + 1);
        if (name_in_group(*command, argv[1]))
            return dispatch_group(argc - 1, argv + 1);
    }
    if (asks_for_help(argv[1]))
        print_commands(stdout, NULL);
    else if (strcmp(argv[1], "--version") == 0)
        printf("yoke %s\n", yoke_version());
    else
        return YOKE_FAIL(YOKE_ERROR_INPUT, "unknown command '%s'; see 'yoke --help'", argv[1]);
    return YOKE_OK;
}

int main(int argc, char **argv)
{
    stopping_init();
    yoke_status status = dispatch(argc, argv);
    if (status == YOKE_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = YOKE_FAIL(YOKE_ERROR_SYSTEM, "standard output: %s", strerror(errno));
    if (status != YOKE_OK)
        print_failure();
    return status;
}
