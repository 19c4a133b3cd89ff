/* The loader needs a name, so a copy gets one while it loads. The copy ends in a token from which
 * the name is made: the threads of a process then share one library, as they do the original. */
#include "os/posix/posix.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *os_own_code_path(void) {
  static const char inside = 0;
  Dl_info own;
  if (!dladdr(&inside, &own)) return NULL;
  /* For the program itself dladdr may give argv[0]; only a library is known by that name. */
  void *library = *own.dli_fname ? dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (library) dlclose(library);
  char program[PATH_MAX];
  return realpath(library ? own.dli_fname : os_own_program(program), NULL);
}

static int write_all(int file, const void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t written = write(file, (const char *)bytes + done, size - done);
    if (written < 0 && errno != EINTR) return -1;
    if (written > 0) done += (size_t)written;
  }
  return 0;
}

static int copy_start(int to, int from, off_t size) {
  char bytes[16 << 10];
  for (off_t done = 0; done < size;) {
    size_t wanted = size - done < (off_t)sizeof bytes ? (size_t)(size - done) : sizeof bytes;
    ssize_t got = pread(from, bytes, wanted, done);
    if (got == 0) break;
    if (got < 0 ? errno != EINTR : write_all(to, bytes, (size_t)got) != 0) return -1;
    if (got > 0) done += got;
  }
  return 0;
}

int system_copy_code(int copy, int original) {
  struct stat file;
  token name;
  if (fstat(original, &file) != 0 || copy_start(copy, original, file.st_size) != 0 ||
      os_random(&name, sizeof name) != 0)
    return -1;
  return write_all(copy, &name, sizeof name);
}

static void *refuse(char *cause, size_t size) {
  snprintf(cause, size, "cannot copy it to the temporary folder: %s", strerror(errno));
  os_blame_temporary_folder(cause, size);
  return NULL;
}

static void *load_as(const char *path, int copy, off_t length, char *cause, size_t size) {
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
  if (file < 0) return refuse(cause, size);
  bool copied = copy_start(file, copy, length) == 0;
  system_give_up(file);
  void *library = copied ? system_load(path, cause, size) : refuse(cause, size);
  unlink(path);
  return library;
}

void *system_load_copy(int copy, char *cause, size_t size) {
  static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
  struct stat file;
  token name;
  if (fstat(copy, &file) != 0) return refuse(cause, size);
  off_t length = file.st_size - (off_t)sizeof name;
  if (pread(copy, &name, sizeof name, length) != sizeof name) return refuse(cause, size);
  name.bits[0] += (uint64_t)getpid();
  char path[PATH_MAX];
  temporary_path(path, sizeof path, "offloop-module", name);
  pthread_mutex_lock(&one_at_a_time);
  void *library = load_as(path, copy, length, cause, size);
  pthread_mutex_unlock(&one_at_a_time);
  return library;
}
