#include "os/posix/posix.h"

#include <string.h>
#include <sys/mman.h>

int system_fix_size(int file) {
  (void)file;
  return 0;
}

void *os_memory_map(int memory, uint64_t offset, size_t size, bool writable) {
  int access = writable ? PROT_READ | PROT_WRITE : PROT_READ;
  void *address = mmap(NULL, size, access, MAP_SHARED, memory, (off_t)offset);
  if (address == MAP_FAILED) return NULL;
  /* Reading ahead would only fill holes. */
  posix_madvise(address, size, POSIX_MADV_RANDOM);
  return address;
}

/* Not every file system makes holes. Bytes that are zero already stay clean. */
void os_memory_zero(int memory, uint64_t offset, void *address, size_t size) {
  static const char zeros[256];
  for (size_t done = 0; done < size; done += sizeof zeros) {
    size_t piece = size - done < sizeof zeros ? size - done : sizeof zeros;
    if (memcmp((char *)address + done, zeros, piece) != 0) memset((char *)address + done, 0, piece);
  }
  os_memory_discard(memory, offset, size);
}
