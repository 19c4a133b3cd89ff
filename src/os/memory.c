#include "os/system.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int os_memory_create(uint64_t size) {
  /* Past this limit, ftruncate would kill the process with SIGXFSZ. */
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
    errno = EFBIG;
    return -1;
  }
  int memory = os_nameless_file("offloop");
  if (memory < 0) return -1;
  /* A worker that could shrink the memory could crash the owner with SIGBUS. */
  if (ftruncate(memory, (off_t)size) == 0 && system_fix_size(memory) == 0) return memory;
  return system_give_up(memory);
}

void os_memory_unmap(void *address, size_t size) { munmap(address, size); }
