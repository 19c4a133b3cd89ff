/* Small files that were read within the last second or so. One is served from here only while its
 * path still leads to the same, unchanged file, so a reply is never out of date. */
#ifndef SERVE_FILES_RECENT_H
#define SERVE_FILES_RECENT_H

#include "util/hash.h"
#include "util/table.h"

#include <sys/stat.h>

typedef struct recent_file {
  table_link by_path;
  struct recent_file *earlier;
  struct stat file;
  const char *content;
  char path[];
} recent_file;

/* A zeroed one is empty. */
typedef struct {
  table by_path;
  hash_key key;
  recent_file *latest;
  size_t bytes;
} recent_files;

/* Whether a later change to the file would show. Ask before reading it. */
bool recent_may_keep(const struct stat *file);
/* Copies a local file's whole content, if there is room. */
void recent_keep(recent_files *self, const char *path, const struct stat *file,
                 const char *content);
/* NULL unless the file at `path` is kept and unchanged. Valid until recent_clear. */
const recent_file *recent_find(recent_files *self, const char *path);
void recent_clear(recent_files *self);

#endif
