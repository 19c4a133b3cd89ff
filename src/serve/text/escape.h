/* Carries users' bytes into and out of other syntaxes. */
#ifndef SERVE_TEXT_ESCAPE_H
#define SERVE_TEXT_ESCAPE_H

#include "serve/text/buffer.h"

/* How many bytes from the start are UTF-8. */
size_t utf8_prefix(const char *data, size_t size);
static inline bool is_utf8(const char *data, size_t size) {
  return utf8_prefix(data, size) == size;
}

/* These two add the quotes, and replace what is not UTF-8. */
void add_json_string(buffer *out, const char *text);
void add_metric_label(buffer *out, const char *text);
/* Keeps the text on one line, free of terminal controls. */
void add_log_text(buffer *out, const char *text);

/* Decodes %XX. In a query, `+` is a space too. */
void add_url_decoded(buffer *out, const char *data, size_t size, bool in_query);

void add_base64(buffer *out, const char *data, size_t size);
/* Stops at the first character that is no base64 digit. */
void add_base64_decoded(buffer *out, const char *text);

#endif
