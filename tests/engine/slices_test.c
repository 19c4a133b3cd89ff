/* Sliced tasks, and partial results. */
#include <signal.h>

#include "rig.h"

#define STREAMS "thread process " SLICED_MODES
#define ENDLESS "1000000000000"

TEST_WITH(a_sliced_call_has_fresh_state_and_one_clean_up, EVERYWHERE) {
  OPEN(.workers = 1);
  CHECK_EQ(number(RUN("count", "100000")), 100000);
  CHECK_EQ(number(RUN("count", "1")), 1);
  CHECK_STR(RUN("count", "-50")->message, "gave up at 50");
  CHECK_EQ(rig.board->steps, 100051);
  rig_close();
  CHECK_EQ(rig.board->cleanups, 3);
}

static void start_endless(probe **calls, int count) {
  for (int i = 0; i < count; i++) calls[i] = SUBMIT("count", "");
}

static void cancel_all(probe **calls, int count) {
  for (int i = 0; i < count; i++) CHECK_OK(ol_cancel(rig.pool, calls[i]->id));
}

TEST_WITH(one_worker_takes_turns_and_short_calls_pass_long_ones, EVERYWHERE) {
  probe *calls[10];
  OPEN(.workers = 1, .max_sliced = 64, .grace = OL_UNLIMITED);
  start_endless(calls, 10);
  UNTIL(rig.board->started == 10);
  CHECK_STR(output(RUN("echo", "short")), "short");
  CHECK_EQ(number(RUN("count", "5000")), 5000);
  cancel_all(calls, 10);
  UNTIL(rig.board->cleanups == 11);
  rig_close();
}

TEST_WITH(a_worker_holds_no_more_sliced_calls_than_its_bound, MODES) {
  probe *calls[5];
  OPEN(.workers = 1, .max_sliced = 3, .grace = OL_UNLIMITED);
  start_endless(calls, 5);
  UNTIL(rig.board->started >= 3 && rig.board->steps > 100);
  CHECK_EQ(rig.board->started, 3);
  cancel_all(calls, 1);
  UNTIL(rig.board->started == 4);
  cancel_all(calls + 1, 4);
  rig_close();
}

TEST_WITH(an_idle_worker_gets_new_work_first, WORKERS) {
  OPEN(.workers = 2, .grace = OL_UNLIMITED);
  probe *endless = SUBMIT("count", "", .worker = 1);
  UNTIL(rig.board->started == 1);
  /* A busy worker steps in when an idle one is slow to wake, as it may be on a loaded machine. */
  int on_idle_worker = 0;
  for (int i = 0; i < 100; i++) {
    on_idle_worker += RUN("echo", "")->worker == 2;
    usleep(300);
  }
  CHECK_GT(on_idle_worker, 90);
  cancel_all(&endless, 1);
  rig_close();
}

TEST_WITH(a_flood_of_short_calls_does_not_starve_a_sliced_one, MODES) {
  OPEN(.workers = 1, .max_sliced = 64);
  probe *sliced = SUBMIT("count", "200000");
  while (!sliced->result) {
    while (stats().pending < 2000) CHECK_OK(ol_submit(rig.pool, &REQUEST("echo", "", ), NULL));
    turn();
  }
  CHECK_EQ(number(sliced->result), 200000);
  rig_close();
}

/* A step naps for 200 microseconds or more, so the budget bounds the steps of a turn. */
TEST_WITH(the_budget_is_for_a_whole_turn_of_the_loop, "loop loop-poll") {
  probe *calls[30];
  OPEN(.max_sliced = 64, .slice_us = 2000);
  start_endless(calls, 30);
  for (int i = 0; i < 50; i++) {
    int before = rig.board->steps;
    turn();
    CHECK_LE(rig.board->steps - before, 2000 / 200 + 1);
  }
  UNTIL(rig.board->started == 30);
  cancel_all(calls, 30);
  rig_close();
}

TEST_WITH(a_sliced_call_stops_at_its_next_pause_and_costs_no_worker, MODES) {
  OPEN(.workers = 1, .max_sliced = 64, .grace = 5000);
  probe *cancelled = SUBMIT("count", ""), *bystander = SUBMIT("count", "");
  probe *timed_out = SUBMIT("count", "", .timeout = 200);
  UNTIL(rig.board->started >= 2);
  cancel_all(&cancelled, 1);
  CHECK_EQ(await(cancelled)->status, OL_ECANCELLED);
  CHECK_EQ(await(timed_out)->status, OL_ETIMEDOUT);
  UNTIL(stats().running == 1);
  CHECK_EQ(rig.board->cleanups, rig.board->started - 1);
  CHECK(!bystander->result);
  CHECK_EQ(RUN("echo", "")->worker, 1);
  cancel_all(&bystander, 1);
  rig_close();
}

TEST_WITH(a_step_that_never_returns_gets_the_hard_stop, "process") {
  OPEN(.workers = 1, .grace = 5);
  probe *stuck = SUBMIT("stuck", "");
  UNTIL(rig.board->started == 1);
  cancel_all(&stuck, 1);
  CHECK_EQ(RUN("echo", "")->worker, 2);
  rig_close();
}

TEST_WITH(a_death_fails_every_sliced_call_that_the_worker_held, "process") {
  probe *calls[5];
  OPEN(.workers = 1, .max_sliced = 5);
  start_endless(calls, 5);
  probe *queued = SUBMIT("count", "7");
  UNTIL(rig.board->started == 5);
  CHECK_OK(kill(rig.board->last_pid, SIGKILL));
  for (int i = 0; i < 5; i++) CHECK_EQ(await(calls[i])->status, OL_EWORKERDIED);
  CHECK_EQ(number(await(queued)), 7);
  rig_close();
}

TEST_WITH(partial_results_arrive_in_order_and_none_is_lost, STREAMS " loop-poll") {
  probe *calls[3];
  OPEN(.workers = 2);
  for (int i = 0; i < 3; i++) calls[i] = SUBMIT("emit", "3000", .on_partial = probe_count_partial);
  for (int i = 0; i < 3; i++) {
    CHECK_STR(output(await(calls[i])), "done");
    CHECK_EQ(calls[i]->partials, 3000);
    CHECK_EQ(calls[i]->result->source, OL_COMPUTED);
  }
  CHECK_EQ(stats().cache_entries, 0);
  rig_close();
}

TEST_WITH(without_a_reader_a_call_gives_only_its_final_result, STREAMS) {
  OPEN(.workers = 1);
  CHECK_STR(output(RUN("emit", "100000")), "done");
  rig_close();
}

TEST_WITH(a_paused_reader_holds_the_task_back, STREAMS) {
  OPEN(.workers = 1);
  probe *call = SUBMIT("emit", "2000", .on_partial = probe_count_partial);
  CHECK_OK(ol_pause(rig.pool, call->id));
  UNTIL(rig.board->emitted > 0);
  turn_for(30);
  CHECK_LE(rig.board->emitted, 64 + 1);
  CHECK_OK(ol_resume(rig.pool, call->id));
  CHECK_STR(output(await(call)), "done");
  CHECK_EQ(call->partials, 2000);
  CHECK_EQ(ol_pause(rig.pool, call->id), OL_ENOCALL);
  CHECK_EQ(ol_resume(rig.pool, call->id), OL_ENOCALL);
  rig_close();
}

TEST_WITH(a_busy_owner_holds_the_task_back, "thread process thread-sliced") {
  OPEN(.workers = 1);
  probe *call = SUBMIT("emit", "2000", .on_partial = probe_count_partial);
  BLOCK_UNTIL(rig.board->emitted > 0);
  usleep(30000);
  CHECK_LE(rig.board->emitted, 64 + 1);
  await(call);
  CHECK_EQ(call->partials, 2000);
  rig_close();
}

TEST_WITH(a_paused_stream_blocks_no_other_call_and_can_be_cancelled, STREAMS) {
  bool sliced = variant_has("sliced") || variant_has("loop");
  OPEN(.workers = 1, .max_sliced = 64, .grace = OL_UNLIMITED);
  probe *call = SUBMIT("emit", ENDLESS, .on_partial = probe_count_partial);
  AWAIT(call->partials > 0);
  CHECK_OK(ol_pause(rig.pool, call->id));
  if (sliced) CHECK_OK(RUN("echo", "")->status);
  turn_for(10);
  cancel_all(&call, 1);
  long seen = call->partials;
  CHECK_EQ(await(call)->status, OL_ECANCELLED);
  CHECK_EQ(RUN("echo", "")->worker, 1);
  CHECK_EQ(call->partials, seen);
  UNTIL(sliced ? rig.board->cleanups : rig.board->saw_cancel);
  rig_close();
}

TEST_WITH(a_plain_task_on_the_loop_emits_without_waiting_for_itself, "loop") {
  OPEN(.module = FIXTURE_DIR "/plain.so");
  probe *call = SUBMIT("emit", "50000", .on_partial = probe_count_partial);
  CHECK_STR(output(await(call)), "done");
  CHECK_EQ(call->partials, 50000);
  rig_close();
}

TEST_WITH(a_retry_never_repeats_partial_results, "process") {
  OPEN(.workers = 1, .retries = 1);
  probe *call = SUBMIT("emit", "100000", .on_partial = probe_count_partial);
  AWAIT(call->partials > 0);
  CHECK_OK(kill((pid_t)worker_at(0).pid, SIGKILL));
  CHECK_EQ(await(call)->status, OL_EWORKERDIED);
  rig_close();
}
