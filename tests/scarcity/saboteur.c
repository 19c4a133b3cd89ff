#include "saboteur.h"

#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <uv.h>

static _Atomic long seen, first_failure, failure_count;

void sabotage_begin(long first, long count) {
  seen = 0;
  first_failure = first;
  failure_count = count;
}

bool sabotage_end(void) {
  failure_count = 0;
  return seen >= first_failure;
}

static bool is_due(void) {
  long number = ++seen;
  if (number < first_failure || number >= first_failure + failure_count) return false;
  errno = ENOMEM;
  return true;
}

/* CMakeLists.txt reads the names from these lines, and has the linker send calls here. */
#define SABOTAGE(type, name, failure, parameters, arguments)                                       \
  type __real_##name parameters;                                                                   \
  type __wrap_##name parameters { return is_due() ? (failure) : __real_##name arguments; }

SABOTAGE(void *, malloc, NULL, (size_t size), (size))
SABOTAGE(void *, calloc, NULL, (size_t count, size_t size), (count, size))
SABOTAGE(void *, realloc, NULL, (void *old, size_t size), (old, size))
SABOTAGE(char *, strdup, NULL, (const char *text), (text))
SABOTAGE(void *, mmap, MAP_FAILED,
         (void *at, size_t size, int access, int flags, int fd, off_t from),
         (at, size, access, flags, fd, from))
SABOTAGE(int, memfd_create, -1, (const char *name, unsigned flags), (name, flags))
SABOTAGE(int, ftruncate, -1, (int fd, off_t size), (fd, size))
SABOTAGE(int, eventfd, -1, (unsigned count, int flags), (count, flags))
SABOTAGE(int, timerfd_create, -1, (int clock, int flags), (clock, flags))
SABOTAGE(int, socketpair, -1, (int domain, int type, int protocol, int ends[2]),
         (domain, type, protocol, ends))
SABOTAGE(ssize_t, getrandom, -1, (void *buffer, size_t size, unsigned flags), (buffer, size, flags))
SABOTAGE(long, syscall, -1, (long number, long a, long b), (number, a, b))
SABOTAGE(int, pthread_create, EAGAIN,
         (pthread_t * id, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
         (id, attributes, run, argument))
SABOTAGE(int, posix_spawnp, EAGAIN,
         (pid_t * pid, const char *file, const posix_spawn_file_actions_t *actions,
          const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]),
         (pid, file, actions, attributes, argv, envp))
SABOTAGE(int, uv_loop_init, UV_ENOMEM, (uv_loop_t * loop), (loop))
SABOTAGE(int, uv_poll_init, UV_ENOMEM, (uv_loop_t * loop, uv_poll_t *poll, int fd),
         (loop, poll, fd))
