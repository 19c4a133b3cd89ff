/* POSIX cannot tell where a file lies, so every file is read on a thread, and copied. */
#include "os/os.h"

#include <errno.h>

bool os_file_is_local(int fd) {
  (void)fd;
  return false;
}

bool os_file_preload(int fd, uint64_t offset, size_t size) {
  (void)fd, (void)offset, (void)size;
  return false;
}

ssize_t os_send_file(int socket, int fd, uint64_t offset, size_t size) {
  (void)socket, (void)fd, (void)offset, (void)size;
  errno = ENOSYS;
  return -1;
}
