/* Reads a page's fenced blocks and their marks. */
#include "blocks.h"

#include "tests/support/support.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define APPEND(text, line) append(text, sizeof(text), line)

static void append(char *text, size_t room, const char *line)
{
    const size_t used = strlen(text);
    require(snprintf(text + used, room - used, "%s\n", line) < (int)(room - used), "too long: %s", text);
}

static bool find_language(const char *name, enum language *language)
{
    const char *const names[] = {[SHELL] = " sh bash shell ", [C] = " c ", [FORTRAN] = " fortran f90 "};
    char word[32];
    snprintf(word, sizeof word, " %s ", name);
    for (*language = SHELL; *language <= FORTRAN; ++*language)
        if (strcasestr(names[*language], word))
            return true;
    return false;
}

/* Says whether the mark leaves the whole block out, which takes a reason. */
static bool take_mark(char *mark, struct block *block)
{
    char *end = strstr(mark, " -->"), reason;
    char commands[128];
    if (!end)
        return false;
    *end = '\0';
    if (strncmp(mark, "given: ", strlen("given: ")) == 0)
        APPEND(block->given, mark + strlen("given: "));
    if (sscanf(mark, "not run (%127[^)]): %c", commands, &reason) == 2)
        APPEND(block->commands_left_out, commands);
    return sscanf(mark, "not run: %c", &reason) == 1;
}

int blocks_read(const char *path, struct block *blocks, int count, int room)
{
    char *const text = read_file(path, NULL);
    char *rest = text;
    struct block block = {0};
    bool inside = false, left_out = false;
    size_t fence_indent = 0;
    for (int number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        const size_t indent = strspn(line, " ");
        const bool fence = strncmp(line + indent, "```", 3) == 0;
        if (inside && !fence) {
            if (!left_out)
                APPEND(block.code, line + (indent < fence_indent ? indent : fence_indent));
        } else if (fence && !inside) {
            inside = true;
            fence_indent = indent;
            left_out |= !find_language(line + indent + 3, &block.language);
            snprintf(block.page, sizeof block.page, "%s", strrchr(path, '/') + 1);
            snprintf(block.name, sizeof block.name, "%s:%d", strrchr(path, '/') + 1, number);
        } else if (strncmp(line + indent, "<!-- ", 5) == 0) {
            left_out |= take_mark(line + indent + 5, &block);
        } else if (line[indent]) {
            if (inside && !left_out) {
                require(count < room, "the manual has more than %d blocks", room);
                blocks[count++] = block;
            }
            block = (struct block){0};
            inside = left_out = false;
        }
    }
    require(!inside, "%s: the block never ends", block.name);
    free(text);
    return count;
}
