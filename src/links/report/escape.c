#include "links/report/escape.h"

#include "links/base/text.h"

static bool is_invisible(uint32_t code) {
  return code < ' ' || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE || code == 0xFFFF;
}

void write_escaped(FILE *out, const char *string, medium where) {
  for (span rest = span_of(string); rest.size;) {
    const char *start = rest.data;
    uint32_t code = next_code_point(&rest);
    if (is_invisible(code))
      fprintf(out, "\\u%04x", code);
    else if (code == REPLACEMENT_CHARACTER)
      fputs("\xEF\xBF\xBD", out);
    else if (where == FOR_JSON && (code == '"' || code == '\\'))
      fprintf(out, "\\%c", *start);
    else if (where == FOR_XML && code < 128 && strchr("<>&\"", *start))
      fprintf(out, "&#%u;", code);
    else
      while (start < rest.data) putc_unlocked(*start++, out);
  }
}
