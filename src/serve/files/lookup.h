/* Opens a file inside a folder, and none outside it. These block, so they run on libuv's pool. */
#ifndef SERVE_FILES_LOOKUP_H
#define SERVE_FILES_LOOKUP_H

#include <stdbool.h>
#include <sys/stat.h>

/* Whether a part of the relative path starts with a dot, as ".." does too. */
bool path_is_hidden(const char *path);

/* Opens a regular file. Returns its descriptor or a negated errno: EISDIR for a folder that has an
 * index.html, and ENOENT for whatever is missing, hidden or outside. */
int lookup_file(const char *folder, const char *path, struct stat *file);

#endif
