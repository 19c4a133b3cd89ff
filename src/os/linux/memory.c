#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

int os_nameless_file(const char *label) {
  return memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

int system_fix_size(int file) {
  return fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
}

void *os_memory_map(int memory, uint64_t offset, size_t size, bool writable) {
  int access = writable ? PROT_READ | PROT_WRITE : PROT_READ;
  void *address = mmap(NULL, size, access, MAP_SHARED | MAP_NORESERVE, memory, (off_t)offset);
  if (address == MAP_FAILED) return NULL;
  /* A core dump would fill every hole. */
  madvise(address, size, MADV_DONTDUMP);
  return address;
}

static bool punch_hole(int memory, uint64_t offset, uint64_t size) {
  int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, status;
  do status = fallocate(memory, mode, (off_t)offset, (off_t)size);
  while (status != 0 && errno == EINTR);
  return status == 0;
}

void os_memory_discard(int memory, uint64_t offset, uint64_t size) {
  punch_hole(memory, offset, size);
}

void os_memory_zero(int memory, uint64_t offset, void *address, size_t size) {
  if (!punch_hole(memory, offset, size)) memset(address, 0, size);
}

void os_trim_heap(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

/* The thresholds are the highest to which glibc would move them by itself. malloc_trim does not
 * shorten the arenas of other threads, so there must be none. */
void os_keep_heap(void) {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

// NOLINTNEXTLINE(readability-non-const-parameter): the POSIX form writes to it
void os_blame_temporary_folder(char *message, size_t size) { (void)message, (void)size; }
