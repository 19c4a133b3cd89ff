#include "serve/files/selection.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "os/os.h"

static bool is_unchanged(const http_request *request, const selection *part, time_t modified) {
  const char *tags = request->headers[HEADER_IF_NONE_MATCH];
  const char *date = request->headers[HEADER_IF_MODIFIED_SINCE];
  if (tags) return strcmp(tags, "*") == 0 || strstr(tags, part->etag);
  struct tm since = {0};
  return date && strptime(date, "%a, %d %b %Y %T GMT", &since) && modified <= timegm(&since);
}

/* A number too large to hold reads as the largest. */
static bool read_number(const char **text, uint64_t *number) {
  if (!isdigit((unsigned char)**text)) return false;
  *number = strtoull(*text, (char **)text, 10);
  return true;
}

/* HTTP lets a server pass over a range. This one does so if it is malformed or has many parts. */
static void apply_range(const char *range, selection *part) {
  uint64_t size = part->length, first = 0, last = UINT64_MAX;
  if (strncasecmp(range, "bytes=", strlen("bytes=")) != 0) return;
  range += strlen("bytes=");
  bool has_first = read_number(&range, &first);
  if (*range++ != '-') return;
  bool has_last = read_number(&range, &last);
  if (*range || (!has_first && !has_last) || last < first) return;
  if (!has_first) {
    first = last < size ? size - last : 0;
    last = UINT64_MAX;
  }
  part->status = first < size ? 206 : 416;
  part->start = first;
  part->length = first < size ? (last < size ? last + 1 : size) - first : 0;
}

selection select_part(const http_request *request, const struct stat *file) {
  selection part = {.status = 200, .length = (uint64_t)file->st_size};
  /* Not the time of modification: builds and archives often give every version the same one. */
  snprintf(part.etag, sizeof part.etag, "\"%" PRIx64 "-%" PRIx64 ".%lx\"", part.length,
           (uint64_t)file->st_ctim.tv_sec, file->st_ctim.tv_nsec);
  http_format_date(part.modified, file->st_mtim.tv_sec);
  const char *range = request->headers[HEADER_RANGE], *version = request->headers[HEADER_IF_RANGE];
  if (is_unchanged(request, &part, file->st_mtim.tv_sec)) {
    part.status = 304;
    part.length = 0;
  } else if (range && request->method == METHOD_GET &&
             (!version || strcmp(version, part.etag) == 0 || strcmp(version, part.modified) == 0)) {
    apply_range(range, &part);
  }
  return part;
}
