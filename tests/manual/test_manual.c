/* Runs the manual's commands and compiles its code against an installed Yoke. Each block is a case. */
#include "blocks.h"

#include "tests/install/installed.h"

#include <ctype.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define MAX_BLOCKS 256
#define HERE "\"$YOKE_SOURCE_DIR\"/tests/manual/"
/* As system headers, StarPU's and CUDA's raise no warnings. */
#define INCLUDES \
    "$(pkg-config --cflags-only-I yoke yoke-sched | sed 's/-I/-isystem /g') -DCL_TARGET_OPENCL_VERSION=120 "
#define C_COMPILER                                                                            \
    "cc -Wall -Wno-unused -Wno-uninitialized -Wno-maybe-uninitialized -Werror -include " HERE \
    "context.h " INCLUDES

static bool mentions(const char *text, const char *start_of_word)
{
    for (const char *at = text; (at = strcasestr(at, start_of_word)); at++)
        if (at == text || !isalpha((unsigned char)at[-1]))
            return true;
    return false;
}

static void skip_without_its_parts(const struct block *block)
{
    const struct {
        bool built;
        const char *word, *reason;
    } parts[] = {
        {YOKE_WITH_MPI, "mpi", "built without MPI"},
        {YOKE_WITH_FXT, "trace", "StarPU was built without FxT"},
        {YOKE_WITH_OPENCL, "opencl", "built without OpenCL"},
        {YOKE_WITH_ONNX, "onnx", "built without ONNX Runtime"},
        {*FORTRAN_COMPILER, "f90", "built without Fortran"},
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!parts[i].built &&
            (mentions(block->code, parts[i].word) || mentions(block->given, parts[i].word)))
            skip_because(parts[i].reason);
}

static void write_source(const char *path, const char *opening, const struct block *block,
                         const char *closing)
{
    FILE *file = fopen(path, "w");
    require(file, "cannot create %s", path);
    fprintf(file, "%s%s%s%s", opening, block->given, block->code, closing);
    assert_int_equal(fclose(file), 0);
}

/* A page's blocks run in order, in a folder of their own that starts with the stand-in files. */
static struct command_result run_shell(const struct block *block)
{
    output_of("[ -d stand-ins ] || " HERE "stand-ins");
    output_of("[ -d 'in-%1$s' ] || cp -R stand-ins 'in-%1$s'", block->page);
    setenv("LEFT_OUT", block->commands_left_out, 1);
    write_source("block.sh", "for name in ${LEFT_OUT//,/ }; do eval \"$name() { :; }\"; done\n", block, "");
    /* With -e alone, a failure to the left of && would go unnoticed. */
    output_of("sed -i -E 's/ && /; /g' block.sh");
    return run_command(
        "PATH=$PWD/stand-ins/.bin:$PATH; cd 'in-%s' && bash -eo pipefail ../block.sh </dev/null",
        block->page);
}

/* A block is definitions, or the body of a function. As a body it may have functions of its own, in GNU C. */
static struct command_result compile_c(const struct block *block)
{
    const char *compiler = YOKE_WITH_MPI && (strstr(block->code, "MPI_") || strstr(block->given, "MPI_"))
                               ? "-include mpi.h"
                               : "";
    const char *prefix = *compiler ? "mpi" : "";
    write_source("block.c", "", block, "");
    if (strstr(block->code, "int main("))
        return run_command("%s" C_COMPILER "block.c $(pkg-config --libs yoke yoke-sched) -lm", prefix);
    const struct command_result whole = run_command("%s" C_COMPILER "%s -c block.c", prefix, compiler);
    if (whole.status == 0)
        return whole;
    write_source("block.c", "#define static\nyoke_status block(void)\n{\n", block, "return YOKE_OK;\n}\n");
    return run_command("%s" C_COMPILER "%s -c block.c", prefix, compiler);
}

static struct command_result compile_fortran(const struct block *block)
{
    if (!*FORTRAN_COMPILER)
        skip_because("built without Fortran");
    if (strcasestr(block->code, "end program"))
        write_source("block.f90", "", block, "");
    else
        write_source("block.f90", "use iso_fortran_env\nuse yoke\nimplicit none\n", block, "end\n");
    return run_command("%s block.f90 $(pkg-config --cflags --libs yoke)",
                       *MPI_FORTRAN_COMPILER ? MPI_FORTRAN_COMPILER : FORTRAN_COMPILER);
}

static struct command_result try_block(const struct block *block)
{
    use_installed_yoke();
    skip_without_its_parts(block);
    return block->language == SHELL ? run_shell(block)
           : block->language == C   ? compile_c(block)
                                    : compile_fortran(block);
}

static void the_block_works(void **state)
{
    const struct command_result result = try_block(*state);
    require(result.status == 0, "mend it, or mark it as tests/manual/blocks.h describes:\n%s", result.err);
}

static void wrong_blocks_fail_unless_they_are_marked(void **state)
{
    (void)state;
    const char page[] =
        "```sh\nyoke solve absent.mtx && true\ntrue\n```\n"
        "<!-- not run: -->\n```c\nyoke_solver_solve(solver);\n```\n"
        "<!-- not run: it is far above -->\nText.\n- Item\n  ```sh\n  false\n  ```\n"
        "<!-- not run: it is wrong -->\n\n```sh\nfalse\n```\n"
        "<!-- not run (absent): it is absent -->\n<!-- given: a=1 -->\n```sh\nabsent\n[ $a = 1 ]\n```\n";
    write_file("page.txt", page, strlen(page));
    static struct block blocks[5];
    assert_int_equal(blocks_read("./page.txt", blocks, 0, 5), 4);
    for (int i = 0; i < 4; i++)
        assert_int_equal(try_block(&blocks[i]).status == 0, i == 3);
}

int main(void)
{
    static struct block blocks[MAX_BLOCKS];
    static struct CMUnitTest tests[MAX_BLOCKS + 1] = {
        cmocka_unit_test(wrong_blocks_fail_unless_they_are_marked)};
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/{README,docs/*}.md", getenv("YOKE_SOURCE_DIR"));
    glob_t pages;
    if (glob(pattern, GLOB_BRACE, NULL, &pages) != 0)
        return 1;
    int count = 0;
    for (size_t i = 0; i < pages.gl_pathc; i++)
        count = blocks_read(pages.gl_pathv[i], blocks, count, MAX_BLOCKS);
    globfree(&pages);
    for (int i = 0; i < count; i++)
        tests[i + 1] = (struct CMUnitTest){blocks[i].name, the_block_works, .initial_state = &blocks[i]};
    return _cmocka_run_group_tests("manual", tests, count + 1, NULL, NULL) != 0;
}
