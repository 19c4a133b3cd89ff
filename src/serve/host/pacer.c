#include "serve/host/pacer.h"

#include "engine/door.h"

enum { SAMPLE_MS = 10, FEWEST_RUNS = 16 };

/* How much of its timeout a call may expect to spend. The rest allows for a slowdown. */
static const double share_of_timeout = 0.5;

/* The longest timeout among the tasks that have calls, so that none is refused for another's sake.
 * 0 if one has none. */
static uint64_t patience_of(ol_pool *pool, const pool_config *config) {
  int64_t longest = 0;
  ol_task_info task;
  for (size_t i = 0; ol_pool_task(pool, i, &task) == 0; i++) {
    int64_t timeout = task.timeout ? task.timeout : config->timeout;
    if (task.pending == 0) continue;
    if (timeout <= 0) return 0;
    if (timeout > longest) longest = timeout;
  }
  return (uint64_t)longest;
}

static void start_window(pacer *self, const ol_stats *stats) {
  self->window_start_ms = self->sampled_ms;
  self->runs_before_window = stats->calls.runs;
}

void pacer_update(pacer *self, ol_pool *pool, const pool_config *config, uint64_t now_ms) {
  if (now_ms - self->sampled_ms < SAMPLE_MS) return;
  self->sampled_ms = now_ms;
  ol_stats stats;
  ol_pool_stats(pool, &stats);
  uint64_t limit = (uint64_t)config->max_queue;
  uint64_t patience = stats.queued ? patience_of(pool, config) : 0;
  if (patience == 0) {
    start_window(self, &stats);
    return pool_limit_queue(pool, limit);
  }
  uint64_t runs = stats.calls.runs - self->runs_before_window;
  uint64_t elapsed = now_ms - self->window_start_ms;
  /* A short window would take a passing stall for the workers' speed. */
  if (runs < FEWEST_RUNS + stats.running || elapsed < patience / 8) return;
  double in_time = (double)runs / (double)elapsed * (double)patience * share_of_timeout;
  double room = in_time - (double)stats.running;
  if (room < (double)limit) limit = room > 1 ? (uint64_t)room : 1;
  pool_limit_queue(pool, limit < (uint64_t)config->max_queue ? limit : (uint64_t)config->max_queue);
  start_window(self, &stats);
}
