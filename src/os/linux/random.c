#include "os/os.h"

#include <sys/random.h>

int os_random(void *buffer, size_t size) {
  return getrandom(buffer, size, 0) == (ssize_t)size ? 0 : -1;
}
