/* Options and modules that are wrong, and the module's set-up. */
#include <sched.h>

#include "rig.h"

OL_TABLE(unannounced, {.name = "echo", .run = echo});

static void check_refused(ol_pool_options options, const char *cause) {
  ol_pool *pool;
  ol_error error = {""};
  CHECK_EQ(ol_pool_create(&pool, NULL, &options), OL_EINVAL);
  options.error = &error;
  CHECK_EQ(ol_pool_create(&pool, NULL, &options), OL_EINVAL);
  CHECK_CONTAINS(error.message, cause);
}

#define REFUSED(cause, ...) check_refused((ol_pool_options){__VA_ARGS__}, cause)

TEST(a_wrong_option_is_named) {
  REFUSED(".module or .table", .workers = 1);
  REFUSED(".module or .table", .module = "a.so", .table = &unannounced);
  REFUSED("mode", .module = "a.so", .mode = (ol_mode)9);
  REFUSED("workers", .module = "a.so", .workers = OL_MAX_WORKERS + 1);
  REFUSED("workers", .module = "a.so", .workers = OL_NONE);
  REFUSED("min_workers", .module = "a.so", .workers = 2, .min_workers = 3);
  REFUSED("max_queue", .module = "a.so", .max_queue = -7);
  REFUSED("nice", .module = "a.so", .nice = 100);
  REFUSED("worker_data", .module = "a.so", .worker_data = {NULL, 3});
  REFUSED("ol_worker_main(&unannounced)", .table = &unannounced, .mode = OL_PROCESS);
}

static void check_does_not_load(const char *module, const char *cause) {
  OPEN_COLD(.module = module, .workers = 2);
  probe *ready = probe_new(), *queued = SUBMIT("echo", "");
  CHECK_OK(ol_pool_ready(rig.pool, probe_settle, ready));
  const ol_result *results[] = {await(ready), await(queued), RUN("echo", "")};
  for (size_t i = 0; i < 3; i++) {
    CHECK_EQ(results[i]->status, OL_EMODULE);
    CHECK_CONTAINS(results[i]->message, cause);
  }
  rig_close();
}

TEST_WITH(a_module_that_cannot_load_fails_calls_with_the_cause, MODES) {
  check_does_not_load(FIXTURE_DIR "/absent.so", "absent.so");
  check_does_not_load(__FILE__, "loading_test.c");
  check_does_not_load(FIXTURE_DIR, "cannot load");
  check_does_not_load(FIXTURE_DIR "/not_a_module.so", "OL_MODULE");
  check_does_not_load(FIXTURE_DIR "/wrong_abi.so", "99");
  check_does_not_load(FIXTURE_DIR "/no_function.so", "hollow");
  check_does_not_load(FIXTURE_DIR "/same_name.so", "twin");
  rig.board->refuse_setup = true;
  check_does_not_load(NULL, "the model is missing");
  CHECK_EQ(rig.board->teardowns, 0);
}

TEST_WITH(a_module_that_crashes_while_loading_fails_calls, "process") {
  rig.board->crash_in_setup = true;
  OPEN_COLD(.workers = 1);
  const ol_result *result = RUN("echo", "");
  CHECK_EQ(result->status, OL_EMODULE);
  CHECK_CONTAINS(result->message, "SEGV");
  rig_close();
}

TEST_WITH(a_failed_load_is_tried_again_only_for_a_call, MODES) {
  rig.board->refuse_setup = true;
  OPEN_COLD(.workers = 1);
  CHECK_EQ(RUN("echo", "")->status, OL_EMODULE);
  UNTIL(stats().workers == 0);
  int attempts = rig.board->setups;
  turn_for(250);
  CHECK_EQ(rig.board->setups, attempts);
  rig.board->refuse_setup = false;
  while (RUN("echo", "")->status == OL_EMODULE) turn_briefly();
  CHECK_STR(output(RUN("echo", "mended")), "mended");
  rig_close();
}

TEST_WITH(each_worker_sets_up_once_and_tears_down_once, EVERYWHERE) {
  OPEN(.workers = 3);
  for (int i = 0; i < 50; i++) SUBMIT("work", "");
  rig_close();
  CHECK_EQ(rig.board->setups, variant_has("loop") ? 1 : 3);
  CHECK_EQ(rig.board->teardowns, rig.board->setups);
}

TEST_WITH(a_call_times_out_while_the_module_is_still_loading, WORKERS) {
  rig.board->hold_setup = true;
  OPEN_COLD(.workers = 1);
  CHECK_EQ(RUN("work", "", .timeout = 10)->status, OL_ETIMEDOUT);
  CHECK_EQ(worker_at(0).phase, OL_WORKER_STARTING);
  rig.board->hold_setup = false;
  CHECK_EQ(number(RUN("work", "")), 1);
  rig_close();
}

TEST_WITH(a_relative_path_is_fixed_when_the_pool_is_made, WORKERS) {
  CHECK_OK(chdir(FIXTURE_DIR));
  OPEN_COLD(.module = "plain.so", .min_workers = OL_NONE);
  CHECK_OK(chdir("/"));
  CHECK_OK(RUN("echo", "")->status);
  rig_close();
}

#if !TEST_POSIX
TEST_WITH(the_default_worker_count_follows_affinity, "thread") {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK_OK(sched_setaffinity(0, sizeof one, &one));
  CHECK_EQ(ol_available_cpus(), 1);
  OPEN(.nice = 0);
  CHECK_EQ(stats().max_workers, 1);
  CHECK_OK(RUN("echo", "")->status);
  rig_close();
}
#endif
