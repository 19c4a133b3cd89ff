/* Events, counts and histograms. */
#include "rig.h"

static void check_event_follows_callback(const ol_event *event) {
  if (event->type == OL_EVENT_COMPLETED) CHECK_STR(output(event->result), "fine");
  if (event->type == OL_EVENT_FAILED) CHECK_EQ(event->result->status, OL_EINPUT);
  CHECK_EQ(rig.events[OL_EVENT_COMPLETED] + rig.events[OL_EVENT_FAILED], rig.settled);
  if (event->type == OL_EVENT_QUEUE_DRAINED) CHECK_EQ(stats().pending, 0);
}

TEST_WITH(events_tell_of_calls_workers_and_the_queue, EVERYWHERE) {
  OPEN(.workers = 1);
  rig.on_event = check_event_follows_callback;
  SUBMIT("echo", "fine");
  SUBMIT("act", "reject");
  SUBMIT("echo", "fine");
  AWAIT(rig.events[OL_EVENT_QUEUE_DRAINED]);
  rig_close();
  int expected[] = {
      [OL_EVENT_COMPLETED] = 2,     [OL_EVENT_FAILED] = 1,         [OL_EVENT_WORKER_STARTED] = 1,
      [OL_EVENT_WORKER_EXITED] = 1, [OL_EVENT_QUEUE_HAS_ROOM] = 0, [OL_EVENT_QUEUE_DRAINED] = 1};
  for (int type = 0; type <= OL_EVENT_QUEUE_DRAINED; type++)
    CHECK_EQ(rig.events[type], expected[type]);
  CHECK_EQ(rig.last_exited, 1);
  CHECK_STR(rig.exit_reason, "");
}

static ol_task_info task_named(const char *name) {
  ol_task_info info;
  for (size_t i = 0; ol_pool_task(rig.pool, i, &info) == 0; i++)
    if (strcmp(info.name, name) == 0) return info;
  FAIL("there is no task %s", name);
}

TEST_WITH(counts_add_up_for_the_pool_and_for_each_task, MODES) {
  OPEN(.workers = 1);
  hold("@0");
  SUBMIT("cached", "a");
  SUBMIT("cached", "a");
  SUBMIT("act", "reject");
  CHECK_EQ(stats().pending, 4);
  CHECK_EQ(stats().running, 1);
  CHECK_EQ(stats().queued, 2);
  CHECK_EQ(task_named("cached").pending, 2);
  CHECK_EQ(worker_at(0).held, 1);
  CHECK_OK(ol_cancel(rig.pool, SUBMIT("work", "")->id));
  open_gate(0);
  AWAIT(rig.settled == 5);
  RUN("cached", "a");

  ol_stats all = stats();
  CHECK_EQ(all.pending + all.running + all.queued, 0);
  ol_counts expected = {.submitted = 6,
                        .completed = 4,
                        .failed = 2,
                        .coalesced = 1,
                        .cached = 1,
                        .runs = 3,
                        .outcomes = {[0] = 4, [-OL_EINPUT] = 1, [-OL_ECANCELLED] = 1}};
  CHECK(memcmp(&all.calls, &expected, sizeof expected) == 0);
  expected = (ol_counts){
      .submitted = 3, .completed = 3, .coalesced = 1, .cached = 1, .runs = 1, .outcomes = {3}};
  ol_task_info cached = task_named("cached");
  CHECK(memcmp(&cached.calls, &expected, sizeof expected) == 0);
  rig_close();
}

TEST_WITH(tasks_and_workers_describe_themselves, WORKERS) {
  OPEN(.workers = 1);
  CHECK(task_named("echo").declared && !task_named("echo").sliced && task_named("count").sliced);
  CHECK_EQ(task_named("cached").flags, OL_CACHE);
  CHECK_EQ(task_named("hasty").timeout, 20);
  CHECK_EQ(task_named("limited").concurrency, 1);
  const ol_result *result = RUN("act", "pid");
  ol_worker_info worker = worker_at(0);
  CHECK_EQ(worker.id, 1);
  CHECK_EQ(worker.phase, OL_WORKER_READY);
  CHECK_EQ(worker.pid, number(result));
  CHECK_EQ(worker.generation, 1);
  CHECK_EQ(worker.runs, 1);
  CHECK_EQ(worker.busy_ns, result->run_ns);
  CHECK_GT(worker.age_ns, worker.busy_ns);
  CHECK_EQ(ol_pool_worker(rig.pool, 1, &worker), OL_EINVAL);
  CHECK_EQ(ol_pool_task(rig.pool, TASK_COUNT, &(ol_task_info){0}), OL_EINVAL);
  rig_close();
}

TEST_WITH(histograms_hold_the_wait_and_run_times, MODES) {
  OPEN(.workers = 1);
  probe *slow = hold("@0"), *delayed = SUBMIT("echo", "");
  turn_for(20);
  open_gate(0);
  CHECK_GE(await(slow)->run_ns, 20000000);
  CHECK_GE(await(delayed)->wait_ns, 19000000);
  ol_histogram wait, run;
  CHECK_OK(ol_pool_histograms(rig.pool, NULL, &wait, &run));
  CHECK_EQ(wait.count, 2);
  CHECK_EQ(run.sum, slow->result->run_ns + delayed->result->run_ns);
  CHECK_OK(ol_pool_histograms(rig.pool, "echo", &wait, NULL));
  CHECK_EQ(wait.count, 1);
  CHECK_EQ(wait.max, delayed->result->wait_ns);
  CHECK_EQ(ol_pool_histograms(rig.pool, "nope", NULL, &run), OL_ENOTASK);
  rig_close();
}

TEST(percentiles_are_within_a_sixteenth_at_any_scale) {
  CHECK_EQ(ol_histogram_percentile(&(ol_histogram){0}, 50), 0);
  for (uint64_t unit = 1; unit <= 1000000000; unit *= 10) {
    ol_histogram histogram = {0};
    for (uint64_t i = 1; i <= 1000; i++) ol_histogram_record(&histogram, i * unit);
    CHECK_EQ(histogram.min, unit);
    CHECK_EQ(histogram.sum, 500500 * unit);
    CHECK_EQ(ol_histogram_percentile(&histogram, 100), 1000 * unit);
    CHECK_EQ(ol_histogram_count_up_to(&histogram, UINT64_MAX), 1000);
    for (long long percent = 1; percent < 100; percent++) {
      long long rank = percent * 10, exact = rank * (long long)unit;
      long long value = (long long)ol_histogram_percentile(&histogram, (double)percent);
      long long count = (long long)ol_histogram_count_up_to(&histogram, (uint64_t)exact);
      CHECK_LE(llabs(value - exact), exact / 16);
      CHECK_LE(llabs(count - rank), rank / 16 + 1);
    }
  }
}
