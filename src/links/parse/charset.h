#ifndef LINKS_PARSE_CHARSET_H
#define LINKS_PARSE_CHARSET_H

#include "links/base/text.h"

/* The charset that a byte-order mark announces; empty without one. */
span charset_of_mark(span bytes);

/* Adds `bytes` as UTF-8. Returns false, and adds nothing, if `label` is UTF-8 or is unknown. */
bool charset_convert(text *out, span bytes, span label);

/* Whether markup reads the same in this charset as in ASCII. False for UTF-8 too. */
bool charset_extends_ascii(span label);

#endif
