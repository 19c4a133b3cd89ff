#include "os/os.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <unistd.h>

bool os_file_is_local(int fd) {
  static const uint32_t kinds[] = {
      0xEF53,     /* ext4 */
      0x58465342, /* XFS */
      0x9123683E, /* Btrfs */
      0xF2F52010, /* F2FS */
      0x01021994, /* tmpfs */
      0x794C7630, /* overlayfs */
  };
  struct statfs system;
  if (fstatfs(fd, &system) != 0) return false;
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
    if ((uint32_t)system.f_type == kinds[i]) return true;
  return false;
}

/* readahead would only start the reading. */
bool os_file_preload(int fd, uint64_t offset, size_t size) {
  int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (nowhere < 0) return false;
  bool is_whole = os_send_file(nowhere, fd, offset, size) == (ssize_t)size;
  close(nowhere);
  return is_whole;
}

ssize_t os_send_file(int socket, int fd, uint64_t offset, size_t size) {
  return sendfile(socket, fd, &(off_t){(off_t)offset}, size);
}
