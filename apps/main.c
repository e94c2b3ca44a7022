/* The yoke command: finds the subcommand, and turns its status into a message and an exit status. */
#include "command.h"

#include <errno.h>
#include <string.h>

extern const struct command infer_command;
extern const struct command info_command;
extern const struct command model_command;
extern const struct command solve_command;
extern const struct command spmv_command;
extern const struct command run_command;
extern const struct command trace_command;
extern const struct command fuse_command;

static const struct command *const commands[] = {
    &infer_command, &model_command, &solve_command, &spmv_command, &run_command,
    &trace_command, &fuse_command,  &info_command,  NULL,
};

static void print_commands(FILE *stream)
{
    fputs("usage: yoke COMMAND [OPTIONS]\n\nYoke puts CPUs and GPUs to work on the same job.\n\n", stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "  %-8s %s\n", (*command)->name, (*command)->summary);
    fprintf(stream, "\n'yoke COMMAND --help' lists a command's options.\nexample: %s\n",
            infer_command.example);
}

static yoke_status dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_commands(stderr);
        return YOKE_FAIL(YOKE_ERROR_INPUT, "name a command");
    }
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp(argv[1], (*command)->name) == 0)
            return (*command)->run(*command, argc - 1, argv + 1);
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0)
        print_commands(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        printf("yoke %s\n", yoke_version());
    else
        return YOKE_FAIL(YOKE_ERROR_INPUT, "unknown command '%s'; see 'yoke --help'", argv[1]);
    return YOKE_OK;
}

int main(int argc, char **argv)
{
    yoke_status status = dispatch(argc, argv);
    if (status == YOKE_OK && fflush(stdout) != 0)
        status = YOKE_FAIL(YOKE_ERROR_SYSTEM, "standard output: %s", strerror(errno));
    if (status != YOKE_OK && *yoke_error_message())
        fprintf(stderr, "yoke: %s\n", yoke_error_message());
    return status;
}
