/* Usage: caller URL TASK BYTES IN_FLIGHT MILLISECONDS
 * Keeps calls in flight for that long, and prints the figures as JSON. */
#include <offloop.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/os.h"

static ol_pool *pool;
static ol_request request;
static ol_histogram round_trips;
static uint64_t end;

static void submit(uint64_t *submitted) {
  *submitted = os_now();
  request.context = submitted;
  if (*submitted < end && ol_submit(pool, &request, NULL) != 0) abort();
}

static void on_done(const ol_result *result, void *submitted) {
  if (result->status || result->output.size != request.input.size) {
    fprintf(stderr, "a call went wrong: %s\n", result->message);
    abort();
  }
  ol_histogram_record(&round_trips, os_now() - *(uint64_t *)submitted);
  submit(submitted);
}

int main(int argc, char **argv) {
  static uint64_t submitted[100000];
  if (argc != 6) return 2;
  ol_pool_options options = {.broker = argv[1], .max_queue = OL_UNLIMITED};
  if (ol_pool_create(&pool, NULL, &options) != 0) return 2;
  size_t size = strtoul(argv[3], NULL, 10), in_flight = strtoul(argv[4], NULL, 10);
  request = (ol_request){.task = argv[2], .input = {calloc(1, size), size}, .on_done = on_done};
  if (in_flight > sizeof submitted / sizeof *submitted || ol_run(pool, &request, NULL) != 0)
    return 1;
  uint64_t start = os_now();
  end = start + strtoul(argv[5], NULL, 10) * MILLISECOND;
  for (size_t i = 0; i < in_flight; i++) submit(&submitted[i]);
  ol_pool_wait(pool);
  printf("{\"calls\": %llu, \"seconds\": %f, \"medianMicros\": %f}\n",
         (unsigned long long)round_trips.count, (double)(os_now() - start) / 1e9,
         (double)ol_histogram_percentile(&round_trips, 50) / 1e3);
  return ol_pool_close(pool, NULL, NULL) != 0;
}
