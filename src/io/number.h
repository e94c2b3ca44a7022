/* Numbers as people write them: with a decimal point or comma, and perhaps with groups of thousands. */
#ifndef YOKE_IO_NUMBER_H
#define YOKE_IO_NUMBER_H

/* `mark` is '.' or ',', and the other may then separate thousands. NaN if the text cannot be read so. */
double number_with_mark(const char *text, char mark);

#endif
