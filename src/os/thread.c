#include "os/os.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum { STACK_SIZE = 8 << 20 };

int os_thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
  pthread_attr_t attributes;
  int failure = pthread_attr_init(&attributes);
  if (!failure) {
    /* A fault must still reach the program's crash handler, and a profiler its samples. */
    static const int kept[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof kept / sizeof kept[0]; i++) sigdelset(&blocked, kept[i]);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    failure = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
  }
  errno = failure;
  return failure ? -1 : 0;
}

void os_name_thread(const char *name) { prctl(PR_SET_NAME, name); }

/* On Linux a nice value belongs to one thread, and 0 names the calling one. */
void os_nice_thread(int increment) {
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + increment);
}
