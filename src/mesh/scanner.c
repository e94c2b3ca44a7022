/* Takes the values of a Gmsh file, in text or binary, and says where one is wrong. */
#include "src/mesh/scanner.h"

#include <stdarg.h>

static int64_t line_number(const struct scanner *scanner)
{
    int64_t number = 1;
    for (const char *text = scanner->start; text < scanner->next && text < scanner->end - 1; text++)
        number += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return number;
}

void scanner_fail(struct scanner *scanner, const char *format, ...)
{
    if (!scanning(scanner))
        return;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (scanner->binary_file)
        yoke_error_set("%s: at byte %td: %s", scanner->path, scanner->next - scanner->start, text);
    else
        yoke_error_set("%s:%" PRId64 ": %s", scanner->path, line_number(scanner), text);
    scanner->status = YOKE_ERROR_INPUT;
    scanner->next = scanner->end;
}

static struct word take_word(struct scanner *scanner)
{
    struct lines line = {.next = scanner->next};
    const struct word word = lines_take_word(&line);
    scanner->next = line.next;
    return word;
}

static void fail_truncated(struct scanner *scanner)
{
    scanner->next = scanner->end;
    scanner_fail(scanner, "the file ends inside %s: it is truncated", scanner->section.text);
}

void scanner_expected(struct scanner *scanner, const char *wanted)
{
    const struct word word = take_word(scanner);
    const char *rest = scanner->next + strspn(scanner->next, " \t\r\n");
    if (scanner->next >= scanner->end || (rest >= scanner->end && !*word.text))
        fail_truncated(scanner);
    else if (*word.text)
        scanner_fail(scanner, "expected %s in %s, not '%s'", wanted, scanner->section.text, word.text);
    else
        scanner_fail(scanner, "the line lacks %s", wanted);
}

int64_t scan_count(struct scanner *scanner, const char *things)
{
    const int64_t count = scan_size(scanner, "a count");
    if (count < 0)
        scanner_fail(scanner, "there cannot be %" PRId64 " %s", count, things);
    else if (count > (scanner->end - scanner->next) / 2)
        scanner_fail(scanner, "the rest of the file is too short for %" PRId64 " %s: it is truncated", count,
                     things);
    return scanning(scanner) ? count : 0;
}

bool scan_keyword(struct scanner *scanner, const char *word)
{
    const size_t length = strlen(word);
    scan_to_word(scanner);
    if (strncmp(scanner->next, word, length) != 0 || !ends_word(scanner->next[length]))
        return false;
    scanner->next += length;
    return true;
}

void scan_to_data(struct scanner *scanner)
{
    if (!scanner->binary_file) {
        scan_end_of_record(scanner);
        return;
    }
    scanner->next = skip_blanks(scanner->next);
    if (*scanner->next != '\n' || scanner->next == scanner->end)
        scanner_expected(scanner, "a line feed before the binary data");
    else
        scanner->next++;
    scanner->binary = true;
}

bool scan_section(struct scanner *scanner)
{
    scan_to_word(scanner);
    if (scanner->next >= scanner->end)
        return false;
    scanner->section = take_word(scanner);
    if (*scanner->section.text != '$')
        scanner_fail(scanner, "expected a section such as $Nodes, not '%s'", scanner->section.text);
    return scanning(scanner);
}

struct closing {
    char text[sizeof(struct word) + 3];
};

static struct closing closing_word(const struct scanner *scanner)
{
    struct closing word;
    snprintf(word.text, sizeof word.text, "$End%s", scanner->section.text + 1);
    return word;
}

void scan_end_of_section(struct scanner *scanner)
{
    const struct closing word = closing_word(scanner);
    scanner->binary = false;
    if (!scan_keyword(scanner, word.text))
        scanner_expected(scanner, word.text);
}

void skip_section(struct scanner *scanner)
{
    const struct closing word = closing_word(scanner);
    const char *found = memmem(scanner->next, scanner->end - scanner->next, word.text, strlen(word.text));
    if (found)
        scanner->next = found;
    else
        fail_truncated(scanner);
}
