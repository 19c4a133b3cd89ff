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

/* 512 tasks, from t000 to t777. */
/* clang-format off */
#define ONE(n) {n, .run = echo},
#define TIMES_8(n) ONE(n "0") ONE(n "1") ONE(n "2") ONE(n "3") \
                   ONE(n "4") ONE(n "5") ONE(n "6") ONE(n "7")
#define TIMES_64(n) TIMES_8(n "0") TIMES_8(n "1") TIMES_8(n "2") TIMES_8(n "3") \
                    TIMES_8(n "4") TIMES_8(n "5") TIMES_8(n "6") TIMES_8(n "7")
#define MANY TIMES_64("t0") TIMES_64("t1") TIMES_64("t2") TIMES_64("t3") \
             TIMES_64("t4") TIMES_64("t5") TIMES_64("t6") TIMES_64("t7")
/* clang-format on */

OL_MODULE({"echo", .run = echo}, {"cached", .run = echo, .flags = OL_CACHE}, {"work", .run = work},
          {"coalesced", .run = work, .flags = OL_COALESCE}, MANY);
