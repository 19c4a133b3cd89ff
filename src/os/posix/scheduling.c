#include "os/os.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

static void lower_thread(int increment) {
  int policy;
  struct sched_param wanted;
  if (pthread_getschedparam(pthread_self(), &policy, &wanted) != 0) return;
  int lowest = sched_get_priority_min(policy);
  wanted.sched_priority -= increment;
  if (wanted.sched_priority < lowest) wanted.sched_priority = lowest;
  pthread_setschedparam(pthread_self(), policy, &wanted);
}

/* A nice value belongs to a whole process. It is counted from the owner's, because each of several
 * workers in one process comes here. */
void os_nice_worker(int increment, bool in_owner) {
  if (in_owner)
    lower_thread(increment);
  else
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, (id_t)getppid()) + increment);
}

void os_set_preempting(bool preempts) { (void)preempts; }

int os_cpus(void) {
  long cpus = sysconf(_SC_NPROCESSORS_ONLN);
  return cpus < 1 ? 1 : (int)cpus;
}
