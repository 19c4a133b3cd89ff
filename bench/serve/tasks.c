/* The tasks of tasks.cjs, in C. */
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

/* The names of 512 tasks, from t000 to t777. */
#define ONE(name) {name, .run = echo},
#define EIGHT(name)                                                                                \
  ONE(name "0")                                                                                    \
  ONE(name "1") ONE(name "2") ONE(name "3") ONE(name "4") ONE(name "5") ONE(name "6")              \
      ONE(name "7")
#define SIXTY_FOUR(name)                                                                           \
  EIGHT(name "0")                                                                                  \
  EIGHT(name "1") EIGHT(name "2") EIGHT(name "3") EIGHT(name "4") EIGHT(name "5") EIGHT(name "6")  \
      EIGHT(name "7")
#define MANY                                                                                       \
  SIXTY_FOUR("t0")                                                                                 \
  SIXTY_FOUR("t1") SIXTY_FOUR("t2") SIXTY_FOUR("t3") SIXTY_FOUR("t4") SIXTY_FOUR("t5")             \
      SIXTY_FOUR("t6") SIXTY_FOUR("t7")

OL_MODULE({"echo", .run = echo}, {"cached", .run = echo, .flags = OL_CACHE}, {"work", .run = work},
          {"coalesced", .run = work, .flags = OL_COALESCE}, MANY);
