/* What a pool tells about itself. */
#include <string.h>

#include "engine/histogram.h"
#include "engine/state.h"
#include "util/sized.h"

enum { WAIT, RUN, TIMES };

void stats_record_run(ol_pool *pool, task *task, uint64_t submitted, const outcome *outcome) {
  if (!outcome->started) return;
  COUNT(pool, task, runs);
  if (!task->times) task->times = calloc(TIMES, sizeof(ol_histogram));
  if (!task->times) return;
  ol_histogram_record(&task->times[WAIT],
                      outcome->started > submitted ? outcome->started - submitted : 0);
  ol_histogram_record(&task->times[RUN], outcome->finished - outcome->started);
}

void ol_pool_stats_sized(ol_pool *pool, ol_stats *result, size_t size) {
  ol_stats stats = {.calls = pool->counts,
                    .pending = pool->calls.count,
                    .queued = pool->live_runs + pool->abandoned_runs,
                    .queue_bytes = pool->run_bytes,
                    .cache_entries = pool->cache_entries,
                    .cache_bytes = pool->cache_bytes,
                    .max_workers = pool->settings.max_workers,
                    .generation = pool->generation,
                    .tasks = pool->task_count};
  if (pool->state != POOL_GONE) pool->door.backend->stats(pool->door.backend, &stats);
  copy_sized(result, size, &stats, sizeof stats);
}

int ol_pool_task_sized(ol_pool *pool, size_t index, ol_task_info *result, size_t size) {
  if (index >= pool->task_count) return OL_EINVAL;
  const task *task = pool->tasks[index];
  ol_task_info info = {.name = task->name,
                       .declared = task->declared,
                       .sliced = task->declaration.sliced,
                       .flags = task->declaration.flags,
                       .timeout = task->declaration.timeout,
                       .concurrency = task->declaration.concurrency,
                       .pending = task->pending,
                       .calls = task->counts};
  copy_sized(result, size, &info, sizeof info);
  return 0;
}

int ol_pool_worker_sized(ol_pool *pool, size_t index, ol_worker_info *result, size_t size) {
  ol_worker_info info = {0};
  if (pool->state == POOL_GONE || !pool->door.backend->worker(pool->door.backend, index, &info))
    return OL_EINVAL;
  copy_sized(result, size, &info, sizeof info);
  return 0;
}

int ol_pool_machine_sized(ol_pool *pool, size_t index, ol_machine_info *result, size_t size) {
  backend *backend = pool->door.backend;
  ol_machine_info info = {0};
  if (pool->state == POOL_GONE || !backend->machine || !backend->machine(backend, index, &info))
    return OL_EINVAL;
  copy_sized(result, size, &info, sizeof info);
  return 0;
}

static void add_times(const task *task, ol_histogram *wait, ol_histogram *run) {
  if (task->times && wait) histogram_add(wait, &task->times[WAIT]);
  if (task->times && run) histogram_add(run, &task->times[RUN]);
}

int ol_pool_histograms(ol_pool *pool, const char *name, ol_histogram *wait, ol_histogram *run) {
  if (wait) memset(wait, 0, sizeof *wait);
  if (run) memset(run, 0, sizeof *run);
  const task *one = name ? task_find(pool, name) : NULL;
  if (one) add_times(one, wait, run);
  for (size_t i = 0; !name && i < pool->task_count; i++) add_times(pool->tasks[i], wait, run);
  return name && !one ? OL_ENOTASK : 0;
}
