/* A doorbell is a datagram socket that is connected to itself. A pipe would take two descriptors,
 * and libuv refuses to poll a FIFO on macOS. */
#include "os/posix/posix.h"

#include <poll.h>
#include <sys/un.h>

int os_doorbell_create(void) {
  token name;
  if (os_random(&name, sizeof name) != 0) return -1;
  struct sockaddr_un own = {.sun_family = AF_UNIX};
  temporary_path(own.sun_path, sizeof own.sun_path, "offloop", name);
  int doorbell = adopt_socket(socket(AF_UNIX, SOCK_DGRAM, 0), false);
  if (doorbell < 0) return -1;
  if (bind(doorbell, (struct sockaddr *)&own, sizeof own) != 0) return system_give_up(doorbell);
  int status = connect(doorbell, (struct sockaddr *)&own, sizeof own), cause = errno;
  unlink(own.sun_path);
  errno = cause;
  return status == 0 ? doorbell : system_give_up(doorbell);
}

/* A full socket is readable already. After any other failure, such as a lack of memory, nobody
 * would wake. */
void os_doorbell_ring(int doorbell) {
  while (send(doorbell, "", 1, 0) < 0 && !os_wait_readable(doorbell, 0)) continue;
}

void os_doorbell_clear(int doorbell) {
  char ring;
  while (recv(doorbell, &ring, 1, 0) > 0) continue;
}

/* poll counts in milliseconds, so the wait is rounded up. */
bool os_wait_readable(int fd, uint64_t timeout) {
  struct pollfd watched = {.fd = fd, .events = POLLIN};
  uint64_t limit = timeout / MILLISECOND + (timeout % MILLISECOND != 0);
  return poll(&watched, 1, timeout == NEVER ? -1 : limit < INT_MAX ? (int)limit : INT_MAX) > 0;
}
