/* The stages of reading a Matrix Market file: its header, then its entries as the file lists them. */
#ifndef YOKE_IO_MARKET_H
#define YOKE_IO_MARKET_H

#include "src/io/lines.h"
#include "src/io/threads.h"

/* The value is the factor of an entry's mirror image. */
enum market_symmetry { MARKET_SKEW = -1, MARKET_GENERAL = 0, MARKET_SYMMETRIC = 1 };

struct market_header {
    bool plain;      /* there is no header, only one number a line */
    int index_count; /* on an entry's line: 0 in an array, 1 in a coordinate vector, else 2 */
    bool pattern;
    enum market_symmetry symmetry;
    int64_t rows, columns, entries;
    int64_t end_offset, end_line; /* where the header ends */
};

struct market_entry {
    int32_t row, column; /* from 0 */
    double value;
};

/* One thread's share of the file. */
struct market_piece {
    struct market_entry *entries;
    int64_t count;
};

struct market {
    struct market_header header;
    struct market_piece pieces[MAX_THREADS]; /* in the file's order; spare ones are empty */
};

/* A loop in which `entry` points to each entry in turn. */
#define FOR_EACH_ENTRY(market)                                                                        \
    for (const struct market_piece *piece = (market)->pieces; piece < (market)->pieces + MAX_THREADS; \
         piece++)                                                                                     \
        for (struct market_entry *entry = piece->entries; entry - piece->entries < piece->count; entry++)

/* Each number takes a digit and a separator at least. */
static inline int64_t market_entries_fitting(const struct market_header *header, int64_t bytes)
{
    return bytes / (2 * (header->index_count + !header->pattern));
}

/* Checks the sizes against the limits and the file's length. */
yoke_status market_header_read(const struct input *input, bool allow_plain, struct market_header *header);
/* Reads the entries that market->header announces. Free the market whether or not this succeeds. */
yoke_status market_entries_read(const struct input *input, struct market *market);
void market_free(struct market *market);

#endif
