#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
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
  int memory = memfd_create("offloop", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (memory < 0) return -1;
  /* A worker that could shrink the memory could crash the owner with SIGBUS. */
  if (ftruncate(memory, (off_t)size) == 0 &&
      fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
    return memory;
  int cause = errno;
  close(memory);
  errno = cause;
  return -1;
}

void *os_memory_map(int memory, uint64_t offset, size_t size, bool writable) {
  int access = writable ? PROT_READ | PROT_WRITE : PROT_READ;
  void *address = mmap(NULL, size, access, MAP_SHARED | MAP_NORESERVE, memory, (off_t)offset);
  if (address == MAP_FAILED) return NULL;
  /* A core dump would fill every hole. */
  madvise(address, size, MADV_DONTDUMP);
  return address;
}

void os_memory_unmap(void *address, size_t size) { munmap(address, size); }

void os_memory_discard(int memory, uint64_t offset, uint64_t size) {
  int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
  while (fallocate(memory, mode, (off_t)offset, (off_t)size) != 0 && errno == EINTR) continue;
}

int os_scratch_file(void) { return memfd_create("offloop-scratch", MFD_CLOEXEC); }

void os_trim_heap(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}
