#include "links/parse/entities.h"

#include "links/parse/charset.h"

#include <stdlib.h>

enum { LONGEST_NAME = 32, BEYOND_UNICODE = 0x110000 };

typedef struct {
  char name[LONGEST_NAME + 1];
  char value[7];
} entity;

static const entity entities[] = {
#include "entities.inc"
};

static int compare_name(const void *name, const void *row) {
  return strcmp(name, ((const entity *)row)->name);
}

/* These two start after the ampersand, and return where the reference ends, or NULL. */

static const char *add_named(text *out, const char *at, const char *end) {
  char name[LONGEST_NAME + 2] = {0};
  size_t size = 0;
  while (at < end && size < LONGEST_NAME && (is_letter(*at) || is_digit(*at))) name[size++] = *at++;
  if (at < end && *at == '=') return NULL; /* a query such as ?a=1&copy=2 */
  if (at < end && *at == ';') name[size] = *at++;
  const entity *found =
      bsearch(name, entities, sizeof entities / sizeof *entities, sizeof *entities, compare_name);
  if (!found) return NULL;
  text_add_string(out, found->value);
  return at;
}

static const char *add_numeric(text *out, const char *at, const char *end) {
  int radix = word_at(at, end, "#x") ? 16 : 10, code = 0;
  const char *digits = at += radix == 16 ? 2 : 1;
  for (; at < end && hex_value(*at) >= 0 && hex_value(*at) < radix; at++)
    if (code < BEYOND_UNICODE) code = code * radix + hex_value(*at);
  if (at == digits) return NULL;
  char byte = (char)code;
  if (code >= 0x80 && code < 0xA0)
    charset_convert(out, (span){&byte, 1}, span_of("windows-1252"));
  else
    text_add_code_point(out, (uint32_t)code);
  return at + (at < end && *at == ';');
}

void entities_decode(text *out, span value) {
  const char *at = value.data, *end = span_end(value);
  for (;;) {
    const char *plain = at;
    while (at < end && *at != '&' && *at) at++;
    text_add_span(out, span_between(plain, at));
    if (at == end) return;
    if (!*at++) {
      text_add_code_point(out, REPLACEMENT_CHARACTER);
      continue;
    }
    const char *after =
        at < end && *at == '#' ? add_numeric(out, at, end) : add_named(out, at, end);
    if (after)
      at = after;
    else
      text_add_char(out, '&');
  }
}
