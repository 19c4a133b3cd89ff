/* The kinds of document that hold links. */
#ifndef LINKS_BASE_FORMAT_H
#define LINKS_BASE_FORMAT_H

#include "links/base/text.h"

typedef enum { FORMAT_OTHER, FORMAT_HTML, FORMAT_XHTML, FORMAT_MARKDOWN, FORMAT_CSS } format;

format format_of_file(const char *path);
format format_of_content_type(const char *type);
/* The charset that a Content-Type value names; empty if none. */
span charset_of_content_type(span type);

static inline bool format_is_page(format self) {
  return self != FORMAT_OTHER && self != FORMAT_CSS;
}

#endif
