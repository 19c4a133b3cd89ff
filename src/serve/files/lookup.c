/* The file is opened first, and the system then says where it really lies. No link can be switched
 * between the check and the use. */
#include "serve/files/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/os.h"

bool lookup_path(char path[PATH_MAX], const char *folder, const char *name) {
  size_t size = strlen(name);
  const char *index = size == 0 || name[size - 1] == '/' ? "index.html" : "";
  if (name[0] == '.' || strstr(name, "/.") || strlen(folder) + 1 + size + strlen(index) >= PATH_MAX)
    return false;
  stpcpy(stpcpy(stpcpy(stpcpy(path, folder), "/"), name), index);
  return true;
}

static bool is_visible_in(const char *folder, const char *real_path) {
  size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
  return strncmp(real_path, folder, size) == 0 && (real_path[size] == '/' || !real_path[size]) &&
         !strstr(real_path + size, "/.");
}

static bool lies_in(const char *folder, int fd, const char *path) {
  char real_path[PATH_MAX], real_folder[PATH_MAX];
  if (os_locate(fd, path, real_path) != 0) return false;
  /* The folder may itself be a link, which a deploy moves on. */
  return is_visible_in(folder, real_path) ||
         (realpath(folder, real_folder) && is_visible_in(real_folder, real_path));
}

int lookup_file(const char *folder, const char *path, struct stat *file) {
  /* Without O_NONBLOCK, a named pipe would hold the thread. */
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (fd < 0) return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? -errno : -ENOENT;
  bool is_inside = lies_in(folder, fd, path) && fstat(fd, file) == 0;
  if (is_inside && S_ISREG(file->st_mode)) return fd;
  bool has_index = is_inside && S_ISDIR(file->st_mode) && faccessat(fd, "index.html", F_OK, 0) == 0;
  close(fd);
  return has_index ? -EISDIR : -ENOENT;
}

int lookup_read(int fd, uint64_t offset, size_t size, buffer *content) {
  content->size = 0;
  if (size && !buffer_room(content, size)) return ENOMEM;
  while (content->size < size) {
    ssize_t got = pread(fd, content->data + content->size, size - content->size,
                        (off_t)(offset + content->size));
    if (got > 0) content->size += (size_t)got;
    if (got == 0 || (got < 0 && errno != EINTR)) return EIO;
  }
  return 0;
}
