/* Tasks that nothing caches or shares. */
#include <offloop/module.h>
#include <time.h>

static int echo(ol_call *call) { return ol_reply(call, ol_input(call).data, ol_input(call).size); }

static int64_t cpu_microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Ten milliseconds of CPU time. */
static int work(ol_call *call) {
  for (int64_t end = cpu_microseconds() + 10000; cpu_microseconds() < end;)
    for (volatile int i = 0; i < 10000; i++) continue;
  return echo(call);
}

OL_MODULE({.name = "echo", .run = echo}, {.name = "work", .run = work});
