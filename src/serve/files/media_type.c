#include "serve/files/media_type.h"

#include <string.h>
#include <strings.h>

#define TEXT(subtype) "text/" subtype "; charset=utf-8"

static const struct {
  const char *ending, *type;
} known[] = {
    {"html", TEXT("html")},
    {"css", TEXT("css")},
    {"js", TEXT("javascript")},
    {"mjs", TEXT("javascript")},
    {"json", "application/json"},
    {"png", "image/png"},
    {"svg", "image/svg+xml"},
    {"jpg", "image/jpeg"},
    {"txt", TEXT("plain")},
    {"avif", "image/avif"},
    {"bmp", "image/bmp"},
    {"cjs", TEXT("javascript")},
    {"csv", TEXT("csv")},
    {"flac", "audio/flac"},
    {"gif", "image/gif"},
    {"gz", "application/gzip"},
    {"htm", TEXT("html")},
    {"ico", "image/x-icon"},
    {"ics", TEXT("calendar")},
    {"jpeg", "image/jpeg"},
    {"m4a", "audio/mp4"},
    {"map", "application/json"},
    {"md", TEXT("markdown")},
    {"mov", "video/quicktime"},
    {"mp3", "audio/mpeg"},
    {"mp4", "video/mp4"},
    {"ogg", "audio/ogg"},
    {"otf", "font/otf"},
    {"pdf", "application/pdf"},
    {"rss", "application/rss+xml"},
    {"atom", "application/atom+xml"},
    {"tar", "application/x-tar"},
    {"ttf", "font/ttf"},
    {"vtt", TEXT("vtt")},
    {"wasm", "application/wasm"},
    {"wav", "audio/wav"},
    {"webm", "video/webm"},
    {"webmanifest", "application/manifest+json"},
    {"webp", "image/webp"},
    {"woff", "font/woff"},
    {"woff2", "font/woff2"},
    {"xhtml", "application/xhtml+xml"},
    {"xml", "application/xml"},
    {"yaml", "application/yaml"},
    {"yml", "application/yaml"},
    {"zip", "application/zip"},
};

const char *media_type_of(const char *name) {
  const char *dot = strrchr(name, '.');
  for (size_t i = 0; dot && i < sizeof known / sizeof *known; i++)
    if (strcasecmp(dot + 1, known[i].ending) == 0) return known[i].type;
  return "application/octet-stream";
}
