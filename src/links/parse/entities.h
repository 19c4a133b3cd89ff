#ifndef LINKS_PARSE_ENTITIES_H
#define LINKS_PARSE_ENTITIES_H

#include "links/base/text.h"

/* Adds an attribute's value with its character references replaced, and U+FFFD for each NUL. */
void entities_decode(text *out, span value);

#endif
