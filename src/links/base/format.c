#include "links/base/format.h"

static const struct {
  const char *extension, *type;
  format format;
} formats[] = {
    {".html", "text/html", FORMAT_HTML},
    {".htm", "text/html", FORMAT_HTML},
    {".xhtml", "application/xhtml+xml", FORMAT_XHTML},
    {".md", "text/markdown", FORMAT_MARKDOWN},
    {".markdown", "text/x-markdown", FORMAT_MARKDOWN},
    {".css", "text/css", FORMAT_CSS},
};

format format_of_file(const char *path) {
  const char *dot = strrchr(path, '.');
  for (size_t i = 0; dot && i < sizeof formats / sizeof *formats; i++)
    if (span_is(span_of(dot), formats[i].extension)) return formats[i].format;
  return FORMAT_OTHER;
}

format format_of_content_type(const char *type) {
  span name = span_trim((span){type, strcspn(type, ";,")});
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    if (span_is(name, formats[i].type)) return formats[i].format;
  return FORMAT_OTHER;
}

span charset_of_content_type(span type) {
  const char *end = span_end(type);
  for (const char *at = type.data; at < end; at++) {
    if (!word_at(at, end, "charset")) continue;
    const char *name = skip_spaces(at + strlen("charset"), end);
    if (name == end || *name != '=') continue;
    name = skip_spaces(name + 1, end);
    name += name < end && (*name == '"' || *name == '\'');
    for (at = name; at < end && !strchr("\"'; \t\n", *at);) at++;
    return span_between(name, at);
  }
  return (span){"", 0};
}
