/* Usage: empty_calls uv|thread|process WORKERS IN_FLIGHT MILLISECONDS
 * Keeps that many empty calls in flight, and prints the rate and cost as JSON. */
#include <sys/resource.h>

#include "program.h"

static int empty(ol_call *call) {
  (void)call;
  return 0;
}

OL_TABLE(tasks, {.name = "empty", .run = empty});

static ol_pool *pool;
static uint64_t calls;
static bool stopping;

static void on_done(const ol_result *result, void *context);
static void after_work(uv_work_t *work, int status);
static void do_nothing(uv_work_t *work) { (void)work; }

static void submit(uv_work_t *work) {
  if (stopping) return;
  calls++;
  if (pool)
    require(ol_submit(pool, &(ol_request){.task = "empty", .on_done = on_done}, NULL));
  else
    require(uv_queue_work(uv_default_loop(), work, do_nothing, after_work));
}

static void on_done(const ol_result *result, void *context) {
  require(result->status);
  submit(context);
}

static void after_work(uv_work_t *work, int status) {
  require(status);
  submit(work);
}

static void on_time_up(uv_timer_t *timer) {
  stopping = true;
  uv_close((uv_handle_t *)timer, NULL);
}

static double cpu_seconds(int whose) {
  struct rusage usage;
  getrusage(whose, &usage);
  return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv) {
  ol_worker_main(&tasks);
  if (argc != 5) return 2;
  setenv("UV_THREADPOOL_SIZE", argv[2], 1);
  if (strcmp(argv[1], "uv") != 0) pool = open_pool(&tasks, argv[1], strtol(argv[2], NULL, 10));
  size_t in_flight = strtoul(argv[3], NULL, 10);
  uv_work_t *works = calloc(in_flight, sizeof *works);
  if (!works) return 1;

  uv_timer_t timer;
  uv_timer_init(uv_default_loop(), &timer);
  uv_timer_start(&timer, on_time_up, strtoul(argv[4], NULL, 10), 0);
  uint64_t started = uv_hrtime();
  for (size_t i = 0; i < in_flight; i++) submit(&works[i]);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  double seconds = (double)(uv_hrtime() - started) / 1e9;

  /* A worker process's time counts once it has ended. */
  if (pool) close_pool(pool);
  double cpu = cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN);
  printf("{\"perSecond\": %f, \"cpuUs\": %f}\n", (double)calls / seconds,
         cpu * 1e6 / (double)calls);
  free(works);
  return 0;
}
