#include "os/os.h"

#include <sched.h>
#include <sys/resource.h>

/* Here a nice value belongs to one thread, and 0 names the calling one. */
void os_nice_worker(int increment, bool in_owner) {
  (void)in_owner;
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + increment);
}

/* A real-time or idle policy is the operator's choice, and stays. */
void os_set_preempting(bool preempts) {
  int policy = sched_getscheduler(0);
  if (policy == SCHED_OTHER || policy == SCHED_BATCH)
    sched_setscheduler(0, preempts ? SCHED_OTHER : SCHED_BATCH, &(struct sched_param){0});
}
