/* Finds the sh, C and Fortran blocks of a Markdown page, with the comments that stand right before each:
 *
 *     <!-- given: float *field; -->               declarations, or commands, that the reader is assumed to
 * have
 *     <!-- not run: the reason -->                the block is left out
 *     <!-- not run (gmsh, vite): the reason -->   only these commands are */
#ifndef YOKE_TESTS_MANUAL_BLOCKS_H
#define YOKE_TESTS_MANUAL_BLOCKS_H

enum language { SHELL, C, FORTRAN };

struct block {
    char name[96]; /* the page and the line */
    char page[64];
    enum language language;
    char code[8192], given[2048], commands_left_out[256];
};

/* Appends those that are to be run or compiled, and returns the new count. */
int blocks_read(const char *path, struct block *blocks, int count, int room);

#endif
