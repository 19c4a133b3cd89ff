#include "serve/text/escape.h"

#include <ctype.h>

#define REPLACEMENT "\xEF\xBF\xBD"

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* The length of the first character, or 0 if it is not UTF-8. */
static size_t read_character(const char *data, size_t size, uint32_t *code) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  *code = (unsigned char)data[0];
  if (*code < 0x80) return 1;
  size_t length = *code >= 0xF0 ? 4 : *code >= 0xE0 ? 3 : 2;
  if (*code < 0xC0 || *code > 0xF4 || length > size) return 0;
  *code &= 0x7FU >> length;
  for (size_t i = 1; i < length; i++) {
    if ((data[i] & 0xC0) != 0x80) return 0;
    *code = *code << 6 | (data[i] & 0x3F);
  }
  bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
  return *code < smallest[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

size_t utf8_prefix(const char *data, size_t size) {
  size_t at = 0;
  for (uint32_t code; at < size;) {
    uint64_t word = UINT64_MAX;
    if (size - at >= sizeof word) memcpy(&word, data + at, sizeof word);
    bool is_ascii = !(word & UINT64_C(0x8080808080808080));
    size_t length = is_ascii ? sizeof word : read_character(data + at, size - at, &code);
    if (length == 0) break;
    at += length;
  }
  return at;
}

/* Puts a backslash before `special` characters. A label has no way to spell control characters. */
static void add_escaped(buffer *out, const char *text, const char *special, bool spell_controls) {
  for (size_t left = strlen(text), length; left; text += length, left -= length) {
    uint32_t code;
    length = read_character(text, left, &code);
    if (length == 0) {
      buffer_add_text(out, REPLACEMENT);
      length = 1;
    } else if (code == '\n') {
      buffer_add_text(out, "\\n");
    } else if (spell_controls && (code < 0x20 || (code >= 0x7F && code < 0xA0))) {
      buffer_print(out, "\\u%04x", code);
    } else {
      if (strchr(special, *text)) buffer_add_byte(out, '\\');
      buffer_add(out, text, length);
    }
  }
}

static void add_quoted(buffer *out, const char *text, bool spell_controls) {
  buffer_add_byte(out, '"');
  add_escaped(out, text, "\"\\", spell_controls);
  buffer_add_byte(out, '"');
}

void add_json_string(buffer *out, const char *text) { add_quoted(out, text, true); }
void add_metric_label(buffer *out, const char *text) { add_quoted(out, text, false); }
void add_log_text(buffer *out, const char *text) { add_escaped(out, text, "", true); }

static int hex_value(char digit) { return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10; }

void add_url_decoded(buffer *out, const char *data, size_t size, bool in_query) {
  char *room = buffer_room(out, size);
  if (!room) return;
  for (size_t at = 0; at < size; at++) {
    char byte = data[at];
    if (byte == '%' && at + 2 < size && isxdigit((unsigned char)data[at + 1]) &&
        isxdigit((unsigned char)data[at + 2])) {
      byte = (char)(hex_value(data[at + 1]) << 4 | hex_value(data[at + 2]));
      at += 2;
    } else if (byte == '+' && in_query) {
      byte = ' ';
    }
    *room++ = byte;
  }
  out->size = (size_t)(room - out->data);
}

void add_base64(buffer *out, const char *data, size_t size) {
  for (size_t at = 0; at < size; at += 3) {
    uint32_t bits = 0;
    for (size_t i = at; i < at + 3; i++) bits = bits << 8 | (i < size ? (unsigned char)data[i] : 0);
    char group[4] = {'=', '=', '=', '='};
    for (size_t i = 0; i < 4 && at + i <= size; i++)
      group[i] = base64_digits[bits >> (18 - 6 * i) & 63];
    buffer_add(out, group, sizeof group);
  }
}

void add_base64_decoded(buffer *out, const char *text) {
  uint32_t bits = 0;
  for (int count = 0; *text; text++) {
    const char *digit = strchr(base64_digits, *text);
    if (!digit) return;
    bits = bits << 6 | (uint32_t)(digit - base64_digits);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    buffer_add_byte(out, (char)(bits >> count));
  }
}
