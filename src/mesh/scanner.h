/* Takes the values of a Gmsh file, in text or binary, and says where one is wrong. */
#ifndef YOKE_MESH_SCANNER_H
#define YOKE_MESH_SCANNER_H

#include "src/io/decimal.h"
#include "src/io/lines.h"

#include <math.h>
#include <string.h>

/* The first failure stays in `status`, and later values are 0. So a caller checks once a record. */
struct scanner {
    const char *path;
    const char *start, *next, *end; /* the whole file, with a line end and zeros after it */
    yoke_status status;
    bool binary_file, swapped;
    bool binary; /* at `next` */
    int size_bytes;
    struct word section;
};

/* The message starts with the line, or in a binary file the byte. */
void scanner_fail(struct scanner *scanner, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Says what stands there instead of `wanted`, or that the file is cut short. */
void scanner_expected(struct scanner *scanner, const char *wanted);

static inline bool scanning(const struct scanner *scanner)
{
    return scanner->status == YOKE_OK;
}

static inline bool ends_word(char character)
{
    return is_blank(character) || is_line_end(character);
}

/* Goes to the next word, on this line or a later one. */
static inline void scan_to_word(struct scanner *scanner)
{
    while (!scanner->binary && ends_word(*scanner->next) && scanner->next < scanner->end)
        scanner->next++;
}

/* The record's line must have no more values. Goes to the next record. */
static inline void scan_end_of_record(struct scanner *scanner)
{
    if (!scanner->binary && !is_line_end(*(scanner->next = skip_blanks(scanner->next))))
        scanner_expected(scanner, "the end of the line");
    scan_to_word(scanner);
}

static inline uint64_t scan_bytes(struct scanner *scanner, int bytes, const char *what)
{
    if (scanner->end - scanner->next < bytes) {
        scanner->next = scanner->end;
        scanner_expected(scanner, what);
        return 0;
    }
    uint32_t narrow;
    uint64_t wide;
    memcpy(&narrow, scanner->next, sizeof narrow);
    memcpy(&wide, scanner->next, sizeof wide);
    scanner->next += bytes;
    if (bytes == 4)
        return scanner->swapped ? __builtin_bswap32(narrow) : narrow;
    return scanner->swapped ? __builtin_bswap64(wide) : wide;
}

/* One that takes `bytes` in a binary file. */
static inline int64_t scan_whole(struct scanner *scanner, int bytes, const char *what)
{
    if (scanner->binary) {
        const uint64_t bits = scan_bytes(scanner, bytes, what);
        return bytes == 4 ? (int32_t)bits : (int64_t)bits;
    }
    const char *word = skip_blanks(scanner->next), *first = word + (*word == '-'), *next = first;
    uint64_t value = 0;
    for (; is_digit(*next); next++)
        value = 10 * value + (*next - '0');
    if (next == first || next - first > 18 || !ends_word(*next)) {
        scanner_expected(scanner, what);
        return 0;
    }
    scanner->next = next;
    return first > word ? -(int64_t)value : (int64_t)value;
}

static inline int32_t scan_int(struct scanner *scanner, const char *what)
{
    const int64_t value = scan_whole(scanner, 4, what);
    if (value > INT32_MIN && value <= INT32_MAX)
        return value;
    scanner_fail(scanner, "%" PRId64 " is too large for %s", value, what);
    return 0;
}

static inline int64_t scan_size(struct scanner *scanner, const char *what)
{
    return scan_whole(scanner, scanner->size_bytes, what);
}

static inline double scan_real(struct scanner *scanner, const char *what)
{
    double value = 0;
    if (scanner->binary) {
        const uint64_t bits = scan_bytes(scanner, sizeof value, what);
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    const char *end = decimal_parse(skip_blanks(scanner->next), &value);
    if (!end || !ends_word(*end)) {
        scanner_expected(scanner, what);
        return 0;
    }
    scanner->next = end;
    return value;
}

/* The number of `things` that follow; the rest of the file must have room for them. */
int64_t scan_count(struct scanner *scanner, const char *things);
/* Takes the next word if it is `word`. */
bool scan_keyword(struct scanner *scanner, const char *word);
/* Goes past the end of this line, and on in binary if the file is. */
void scan_to_data(struct scanner *scanner);
/* Takes the next line, `$Name`, as `section`. False at the file's end. */
bool scan_section(struct scanner *scanner);
/* The section must end here. */
void scan_end_of_section(struct scanner *scanner);
void skip_section(struct scanner *scanner);

#endif
