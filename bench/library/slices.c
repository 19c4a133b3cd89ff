/* Usage: slices overhead|delay MODE ROUNDS
 * Prints JSON samples of what slicing costs, or of the delays behind sliced calls. */
#include "program.h"

enum { STEPS_IN_A_CALL = 2000, LONG_CALLS = 10 };

/* Some 10 microseconds. Both tasks run the very same instructions. */
__attribute__((noinline)) static void compute(void) {
  uint64_t value = 1;
  for (int i = 0; i < 8000; i++) {
    value = value * 6364136223846793005U + 1;
    __asm__ volatile("" : "+r"(value));
  }
}

static int plain(ol_call *call) {
  (void)call;
  for (int i = 0; i < STEPS_IN_A_CALL; i++) compute();
  return 0;
}

static int sliced(ol_call *call, void *steps) {
  (void)call;
  compute();
  return ++*(int *)steps < STEPS_IN_A_CALL ? OL_AGAIN : 0;
}

static int endless(ol_call *call, void *state) {
  (void)call, (void)state;
  compute();
  return OL_AGAIN;
}

static int empty(ol_call *call) {
  (void)call;
  return 0;
}

OL_TABLE(tasks, {.name = "plain", .run = plain}, {.name = "empty", .run = empty},
         {.name = "sliced", .step = sliced, .state_size = sizeof(int)},
         {.name = "endless", .step = endless});

static ol_pool *pool;

static void on_done(const ol_result *result, void *finished) {
  require(result->status);
  *(uint64_t *)finished = uv_hrtime();
}

static double time_call_us(const char *task) {
  uint64_t started = uv_hrtime(), finished = 0;
  require(ol_submit(pool, &(ol_request){task, .on_done = on_done, .context = &finished}, NULL));
  while (!finished) uv_run(uv_default_loop(), UV_RUN_ONCE);
  return (double)(finished - started) / 1e3;
}

static void print_overhead(void) {
  printf("\"plain\": %f, ", time_call_us("plain") / STEPS_IN_A_CALL);
  printf("\"sliced\": %f", time_call_us("sliced") / STEPS_IN_A_CALL);
}

static void print_delay(void) {
  uv_sleep(1); /* so that the call arrives at any point of a worker's slice */
  uint64_t started = uv_hrtime();
  uv_run(uv_default_loop(), UV_RUN_NOWAIT);
  printf("\"turn\": %f, ", (double)(uv_hrtime() - started) / 1e3);
  printf("\"call\": %f", time_call_us("empty"));
}

int main(int argc, char **argv) {
  ol_worker_main(&tasks);
  if (argc != 4) return 2;
  bool overhead = strcmp(argv[1], "overhead") == 0;
  pool = open_pool(&tasks, argv[2], overhead ? 1 : ol_available_cpus());
  for (int i = 0; !overhead && i < LONG_CALLS * ol_available_cpus(); i++) {
    if (i >= LONG_CALLS && strcmp(argv[2], "loop") == 0) break;
    require(ol_submit(pool, &(ol_request){.task = "endless"}, NULL));
  }
  time_call_us("empty");
  for (long round = strtol(argv[3], NULL, 10); round > 0; round--) {
    printf("{");
    (overhead ? print_overhead : print_delay)();
    printf("}\n");
  }
  close_pool(pool);
  return 0;
}
