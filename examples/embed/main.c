/* Usage: embed MODULE [thread|process|loop]
 * Counts primes in a pool, while a timer shows that the loop stays free. */
#include <offloop.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

static void on_tick(uv_timer_t *timer) { ++*(int *)timer->data; }

static void on_done(const ol_result *result, void *limit) {
  static const char *const sources[] = {"computed", "coalesced", "cached"};
  if (result->status)
    printf("below %s: %s\n", (char *)limit, result->message);
  else
    printf("below %s: %s primes (%s)\n", (char *)limit, (const char *)result->output.data,
           sources[result->source]);
}

static ol_mode mode_named(const char *name) {
  if (strcmp(name, "process") == 0) return OL_PROCESS;
  return strcmp(name, "loop") == 0 ? OL_LOOP : OL_THREAD;
}

int main(int argc, char **argv) {
  uv_loop_t *loop = uv_default_loop();
  ol_error error;
  ol_pool_options options = {.module = argc > 1 ? argv[1] : "primes.so",
                             .mode = mode_named(argc > 2 ? argv[2] : "thread"),
                             .timeout = 60000,
                             .error = &error};
  ol_pool *pool;
  if (ol_pool_create(&pool, loop, &options) != 0) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }

  char *limits[] = {"1000000", "1000000", "100", "many"};
  for (size_t i = 0; i < sizeof limits / sizeof limits[0]; i++) {
    ol_request request = {.task = "count",
                          .input = {limits[i], strlen(limits[i])},
                          .on_done = on_done,
                          .context = limits[i]};
    int status = ol_submit(pool, &request, NULL);
    if (status) fprintf(stderr, "%s was refused: %s\n", limits[i], ol_strerror(status));
  }
  /* The pool finishes these calls first, and keeps the loop alive until then. */
  ol_pool_close(pool, NULL, NULL);

  int ticks = 0;
  uv_timer_t timer = {.data = &ticks};
  uv_timer_init(loop, &timer);
  uv_timer_start(&timer, on_tick, 1, 1);
  uv_unref((uv_handle_t *)&timer);
  uv_run(loop, UV_RUN_DEFAULT);
  printf("the timer fired %d times meanwhile\n", ticks);

  uv_close((uv_handle_t *)&timer, NULL);
  uv_run(loop, UV_RUN_DEFAULT);
  return uv_loop_close(loop) != 0;
}
