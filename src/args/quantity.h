/* Numbers with units, as people type them. */
#ifndef ARGS_QUANTITY_H
#define ARGS_QUANTITY_H

#include "args/args.h"

/* Reads a value of one of the numeric types. False if it is malformed, too large, or finer than the
 * type's unit. */
bool quantity_parse(arg_type type, const char *text, int64_t *value);

/* What such a value looks like, as in "a size such as 64K". */
const char *quantity_example(arg_type type);
/* The suffix of the type's own unit, as in "ms". */
const char *quantity_unit(arg_type type);

#endif
