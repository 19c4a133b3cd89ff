#include "os/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define OWN_PROGRAM "/proc/self/exe"

enum { COPY_NAME_SIZE = 256 };

char *os_own_program(char path[PATH_MAX]) { return memcpy(path, OWN_PROGRAM, sizeof OWN_PROGRAM); }

char *os_own_code_path(void) {
  static const char inside = 0;
  Dl_info own, program;
  if (!dladdr(&inside, &own)) return NULL;
  /* For the program itself dladdr gives argv[0], which may be anything. */
  const struct link_map *first = dlopen(NULL, RTLD_LAZY);
  bool in_program = !first || (dladdr(first->l_ld, &program) && program.dli_fbase == own.dli_fbase);
  return realpath(in_program ? OWN_PROGRAM : own.dli_fname, NULL);
}

int system_copy_code(int copy, int original) {
  ssize_t sent;
  do sent = sendfile(copy, original, NULL, 1 << 30);
  while (sent > 0 || (sent < 0 && errno == EINTR));
  return sent < 0 ? -1 : system_fix_size(copy);
}

/* The loader takes a name that it has seen for the same library, and descriptor numbers come back.
 * So the name spells the copy's inode in binary, with steps that lead nowhere. */
static bool name_copy(int copy, char name[COPY_NAME_SIZE]) {
  struct stat status;
  if (fstat(copy, &status) != 0) return false;
  int length = snprintf(name, COPY_NAME_SIZE, "/proc/self/fd/");
  for (uint64_t bits = status.st_ino; bits; bits >>= 1)
    length += snprintf(name + length, (size_t)(COPY_NAME_SIZE - length), bits & 1 ? ".//" : "./");
  snprintf(name + length, (size_t)(COPY_NAME_SIZE - length), "%d", copy);
  return true;
}

void *system_load_copy(int copy, char *cause, size_t size) {
  char name[COPY_NAME_SIZE];
  if (name_copy(copy, name)) return system_load(name, cause, size);
  snprintf(cause, size, "%s", strerror(errno));
  return NULL;
}
