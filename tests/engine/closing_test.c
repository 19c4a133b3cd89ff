/* Close, which drains, and destroy, which stops. */
#include "rig.h"

TEST_WITH(close_finishes_accepted_calls_and_refuses_new_ones, EVERYWHERE) {
  OPEN(.workers = 1);
  probe *running = hold("@0"), *queued = SUBMIT("limited", "");
  CHECK_OK(ol_pool_close(rig.pool, rig_on_closed, &rig));
  CHECK_EQ(TRY("echo", ""), OL_ECLOSED);
  CHECK_EQ(ol_pool_close(rig.pool, rig_on_closed, &rig), OL_ECLOSED);
  CHECK_EQ(ol_pool_reload(rig.pool, NULL, NULL), OL_ECLOSED);
  CHECK_EQ(ol_pool_ready(rig.pool, probe_settle, NULL), OL_ECLOSED);
  open_gate(0);
  rig_await_closed();
  CHECK_OK(running->result->status);
  CHECK_OK(queued->result->status);
  CHECK_EQ(rig.board->teardowns, 1);
  rig_close();
}

TEST_WITH(a_pool_may_end_before_its_workers_have_started, EVERYWHERE) {
  OPEN_COLD(.workers = 2, .min_workers = 2);
  rig_close();
  OPEN_COLD(.workers = 2, .min_workers = 2);
  CHECK_OK(ol_pool_destroy(rig.pool, rig_on_closed, &rig));
  rig_await_closed();
  rig_close();
}

TEST_WITH(close_on_a_cold_pool_still_runs_its_calls, MODES) {
  OPEN_COLD(.min_workers = OL_NONE);
  probe *call = SUBMIT("cached", "a");
  CHECK_OK(ol_pool_close(rig.pool, rig_on_closed, &rig));
  rig_await_closed();
  CHECK_STR(output(call->result), "a#1");
  rig_close();
}

TEST_WITH(close_replaces_a_worker_that_dies_while_it_drains, "process") {
  OPEN(.workers = 1);
  SUBMIT("act", "crash");
  probe *last = SUBMIT("echo", "last");
  CHECK_OK(ol_pool_close(rig.pool, rig_on_closed, &rig));
  rig_await_closed();
  CHECK_STR(output(last->result), "last");
  rig_close();
}

TEST_WITH(destroy_fails_pending_calls_and_waits_for_no_task, EVERYWHERE) {
  OPEN(.workers = 1);
  probe *calls[] = {hold("@0"), SUBMIT("limited", ""), SUBMIT("limited", ""), SUBMIT("cached", ""),
                    SUBMIT("cached", "")};
  CHECK_OK(ol_pool_destroy(rig.pool, rig_on_closed, &rig));
  CHECK_EQ(rig.settled, 0);
  rig_await_closed();
  for (size_t i = 0; i < 5; i++) CHECK_EQ(calls[i]->result->status, OL_ECLOSED);
  rig_close();
  CHECK_EQ(rig.board->started, 1);
  CHECK_EQ(rig.board->finished, !variant_has("process"));
}

static void count_closed(void *count) { ++*(int *)count; }

TEST_WITH(destroy_cuts_a_close_short_and_both_callbacks_run, MODES) {
  OPEN(.workers = 1);
  probe *call = hold("@0");
  int closed = 0;
  CHECK_OK(ol_pool_close(rig.pool, count_closed, &closed));
  turn_briefly();
  CHECK_OK(ol_pool_destroy(rig.pool, rig_on_closed, &rig));
  rig_await_closed();
  CHECK_EQ(closed, 1);
  CHECK_EQ(call->result->status, OL_ECLOSED);
  rig_close();
}

TEST_WITH(destroy_does_not_wait_for_a_module_that_is_still_loading, WORKERS) {
  rig.board->hold_setup = true;
  OPEN_COLD(.workers = 1);
  probe *ready = probe_new();
  CHECK_OK(ol_pool_ready(rig.pool, probe_settle, ready));
  UNTIL(rig.board->setups == 1);
  CHECK_OK(ol_pool_destroy(rig.pool, rig_on_closed, &rig));
  rig_await_closed();
  CHECK_EQ(ready->result->status, OL_ECLOSED);
  rig.board->hold_setup = false;
  rig_close();
}

static void destroy_pool(probe *call) {
  (void)call;
  CHECK_OK(ol_pool_destroy(rig.pool, rig_on_closed, &rig));
}

TEST_WITH(a_callback_may_destroy_the_pool, EVERYWHERE) {
  OPEN(.workers = 2);
  SUBMIT("cached", "")->then = destroy_pool;
  for (int i = 0; i < 100; i++) SUBMIT(i % 2 ? "cached" : "work", "");
  rig_await_closed();
  rig_close();
}

TEST_WITH(a_pool_keeps_the_loop_alive_only_while_it_has_work, MODES) {
  OPEN_COLD(.workers = 2);
  for (int round = 1; round <= 3; round++) {
    for (int i = 0; i < 50; i++) SUBMIT("work", "");
    CHECK_OK(uv_run(&rig.loop, UV_RUN_DEFAULT));
    CHECK_EQ(rig.settled, 50 * round);
  }
  rig_close();
}

TEST_WITH(two_pools_on_one_loop_share_nothing, MODES) {
  OPEN(.workers = 1);
  CHECK_EQ(number(RUN("cached", "a")), 1);
  ol_pool *first = rig.pool;
  ol_pool_options options = rig_options((ol_pool_options){.workers = 1});
  CHECK_OK(ol_pool_create(&rig.pool, &rig.loop, &options));
  CHECK_EQ(number(RUN("cached", "a")), 2);
  CHECK_OK(ol_pool_destroy(rig.pool, rig_on_closed, &rig));
  rig_await_closed();
  rig.pool = first;
  CHECK_EQ(number(RUN("cached", "a")), 1);
  CHECK_EQ(number(RUN("cached", "b")), 3);
  rig_close();
}
