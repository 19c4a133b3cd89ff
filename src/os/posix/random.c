#include "os/os.h"

#include <sys/random.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 256 };

int os_random(void *buffer, size_t size) {
  for (size_t done = 0; done < size; done += MOST_AT_ONCE)
    if (getentropy((char *)buffer + done, size - done < MOST_AT_ONCE ? size - done : MOST_AT_ONCE))
      return -1;
  return 0;
}
