/* Finding, copying and loading machine code. */
#include "os/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_NAME_SIZE = 256 };

char *os_own_code_path(void) {
  static const char inside = 0;
  Dl_info own, program;
  if (!dladdr(&inside, &own)) return NULL;
  /* For the program itself dladdr gives argv[0], which may be anything. */
  const struct link_map *first = dlopen(NULL, RTLD_LAZY);
  bool in_program = !first || (dladdr(first->l_ld, &program) && program.dli_fbase == own.dli_fbase);
  return realpath(in_program ? OS_OWN_PROGRAM : own.dli_fname, NULL);
}

static int copy_and_seal(int copy, int original) {
  ssize_t sent;
  do sent = sendfile(copy, original, NULL, 1 << 30);
  while (sent > 0 || (sent < 0 && errno == EINTR));
  return sent < 0 ? -1 : fcntl(copy, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
}

int os_code_copy(const char *path) {
  int original = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (original < 0) return -1;
  int copy = memfd_create("offloop-module", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  bool failed = copy < 0 || copy_and_seal(copy, original) != 0;
  int cause = errno;
  close(original);
  if (failed && copy >= 0) close(copy);
  errno = cause;
  return failed ? -1 : copy;
}

/* The loader maps a file that a linker is still writing, and then dies of SIGBUS. */
static bool is_cut_short(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  struct stat status;
  ElfW(Ehdr) header;
  ElfW(Phdr) segment;
  bool cut = false;
  if (fstat(file, &status) == 0 && pread(file, &header, sizeof header, 0) == sizeof header &&
      memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_phentsize == sizeof segment) {
    for (size_t i = 0; i < header.e_phnum && !cut; i++) {
      off_t at = (off_t)(header.e_phoff + i * sizeof segment);
      cut = pread(file, &segment, sizeof segment, at) != sizeof segment ||
            segment.p_offset + segment.p_filesz > (uint64_t)status.st_size;
    }
  }
  close(file);
  return cut;
}

static void *load(const char *path, char *cause, size_t size) {
  if (is_cut_short(path)) {
    snprintf(cause, size, "the file is cut short");
    return NULL;
  }
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library) return library;
  const char *text = dlerror();
  size_t length = strlen(path);
  if (strncmp(text, path, length) == 0 && text[length] == ':') text += length + 2;
  snprintf(cause, size, "%s", text);
  return NULL;
}

/* The loader takes a name that it has seen for the same library, and descriptor numbers come back.
 * So the name spells the copy's inode in binary, with steps that lead nowhere. */
static void name_copy(int copy, char name[COPY_NAME_SIZE]) {
  struct stat status = {0};
  fstat(copy, &status);
  int length = snprintf(name, COPY_NAME_SIZE, "/proc/self/fd/");
  for (uint64_t bits = status.st_ino; bits; bits >>= 1)
    length += snprintf(name + length, (size_t)(COPY_NAME_SIZE - length), bits & 1 ? ".//" : "./");
  snprintf(name + length, (size_t)(COPY_NAME_SIZE - length), "%d", copy);
}

void *os_code_load(const char *path, int copy, char *cause, size_t size) {
  if (copy < 0) return load(path, cause, size);
  char name[COPY_NAME_SIZE];
  name_copy(copy, name);
  void *library = load(name, cause, size);
  if (library) return library;
  /* A copy has no $ORIGIN. Loading the original brings in the libraries that lie beside it. */
  char ignored[1];
  void *original = load(path, ignored, sizeof ignored);
  if (!original) return NULL;
  library = load(name, cause, size);
  dlclose(original);
  return library;
}
