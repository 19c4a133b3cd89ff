#ifndef LINKS_REPORT_ESCAPE_H
#define LINKS_REPORT_ESCAPE_H

#include <stdio.h>

typedef enum { FOR_TERMINAL, FOR_JSON, FOR_XML } medium;

/* Writes text from a page so that it stays text: valid UTF-8, without control characters, marks
 * that reorder a line, or the medium's own syntax. */
void write_escaped(FILE *out, const char *string, medium where);

#endif
