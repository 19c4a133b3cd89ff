/* Workers that crash, hang or are killed, and owners that are. */
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "rig.h"

#define PROCESSES "process process-table process-poll"

TEST_WITH(a_call_that_ends_its_process_fails_alone, PROCESSES) {
  const char *ends[][2] = {{"crash", "SEGV"}, {"abort", "ABRT"}, {"exit", "3"}};
  OPEN(.workers = 2);
  probe *bystander = hold("@0");
  for (size_t i = 0; i < 3; i++) {
    probe *before = SUBMIT("echo", "before"), *fatal = SUBMIT("act", ends[i][0]);
    CHECK_STR(output(RUN("echo", "after")), "after");
    CHECK_STR(output(await(before)), "before");
    CHECK_EQ(await(fatal)->status, OL_EWORKERDIED);
    CHECK_CONTAINS(fatal->result->message, ends[i][1]);
    CHECK_CONTAINS(rig.exit_reason, ends[i][1]);
    CHECK_EQ(rig.last_exited, fatal->result->worker);
  }
  CHECK_EQ(rig.board->started, 4);
  CHECK_EQ(stats().workers_died, 3);
  open_gate(0);
  CHECK_OK(await(bystander)->status);
  rig_close();
}

TEST_WITH(a_call_that_ends_its_thread_fails_alone, "thread") {
  OPEN(.workers = 1);
  probe *fatal = SUBMIT("act", "end thread");
  CHECK_EQ(RUN("echo", "")->worker, 2);
  CHECK_EQ(await(fatal)->status, OL_EWORKERDIED);
  rig_close();
}

TEST_WITH(an_endless_loop_times_out_and_its_worker_is_replaced, PROCESSES) {
  OPEN(.workers = 1, .grace = 5);
  probe *endless = SUBMIT("act", "spin", .timeout = 30), *next = SUBMIT("echo", "next");
  BLOCK_UNTIL(rig.board->steps);
  CHECK_EQ(await(endless)->status, OL_ETIMEDOUT);
  CHECK_STR(output(await(next)), "next");
  CHECK_EQ(next->result->worker, 2);
  rig_close();
}

TEST_WITH(a_call_runs_again_only_as_often_as_it_asked, "process") {
  OPEN(.workers = 1, .retries = 1);
  CHECK_OK(RUN("act", "crash once")->status);
  CHECK_EQ(rig.board->started, 2);
  CHECK_EQ(RUN("act", "crash", .retries = 3)->status, OL_EWORKERDIED);
  CHECK_EQ(rig.board->started, 6);
  CHECK_EQ(RUN("act", "crash", .retries = OL_NONE)->status, OL_EWORKERDIED);
  CHECK_EQ(RUN("act", "fail", .retries = 3)->status, OL_ETASK);
  CHECK_EQ(rig.board->started, 8);
  CHECK_EQ(stats().calls.retried, 4);
  rig_close();
}

TEST_WITH(of_a_shared_runs_waiters_only_those_that_asked_are_retried, "process") {
  OPEN(.workers = 1);
  probe *once = SUBMIT("act", "crash once", .sharing = OL_COALESCE);
  probe *twice = SUBMIT("act", "crash once", .sharing = OL_COALESCE, .retries = 1);
  CHECK_EQ(await(once)->status, OL_EWORKERDIED);
  CHECK_OK(await(twice)->status);
  rig_close();
}

TEST_WITH(a_death_frees_the_place_under_a_task_limit, "process") {
  OPEN(.workers = 2);
  probe *killed = SUBMIT("limited", "@0"), *next = SUBMIT("limited", "");
  UNTIL(rig.board->started == 1);
  CHECK_OK(kill(rig.board->last_pid, SIGKILL));
  CHECK_EQ(await(killed)->status, OL_EWORKERDIED);
  CHECK_OK(await(next)->status);
  rig_close();
}

TEST_WITH(an_idle_worker_that_is_killed_is_replaced_quietly, PROCESSES) {
  OPEN(.workers = 1);
  CHECK_OK(kill((pid_t)worker_at(0).pid, SIGKILL));
  UNTIL(rig.events[OL_EVENT_WORKER_STARTED] == 2);
  CHECK_EQ(RUN("echo", "")->worker, 2);
  CHECK_EQ(stats().calls.failed, 0);
  rig_close();
}

TEST_WITH(results_sent_before_a_death_still_arrive, "process") {
  OPEN(.workers = 1);
  for (int i = 0; i < 1000; i++) SUBMIT("echo", "");
  probe *fatal = SUBMIT("act", "crash");
  BLOCK_UNTIL(rig.board->started == 1);
  await(fatal);
  AWAIT(stats().pending == 0);
  CHECK_EQ(stats().calls.completed, 1000);
  rig_close();
}

/* This process adopts orphans, so it can wait for them. */
static void await_end_of_all_descendants(void) {
  while (wait(NULL) > 0) continue;
}

TEST_WITH(what_a_worker_spawned_ends_with_the_pool, "process") {
  CHECK_OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
  OPEN(.workers = 1);
  CHECK_OK(RUN("act", "spawn")->status);
  CHECK_OK(ol_pool_close(rig.pool, rig_on_closed, &rig));
  rig_await_closed();
  int status = 0;
  CHECK_EQ(waitpid(rig.board->grandchild, &status, 0), rig.board->grandchild);
  CHECK(WIFSIGNALED(status));
  rig_close();
}

#if !TEST_POSIX
TEST_WITH(what_a_thread_spawned_ends_with_it_and_the_programs_own_child_lives, "thread") {
  char *sleeper[] = {"sleep", "600", NULL};
  pid_t own;
  CHECK_OK(posix_spawnp(&own, *sleeper, NULL, NULL, sleeper, environ));
  OPEN(.workers = 1);
  CHECK_OK(RUN("act", "spawn")->status);
  CHECK_OK(ol_pool_close(rig.pool, rig_on_closed, &rig));
  rig_await_closed();
  CHECK_EQ(kill(rig.board->grandchild, 0), -1);
  int status = 0;
  CHECK_OK(kill(own, SIGTERM));
  CHECK_EQ(waitpid(own, &status, 0), own);
  CHECK_EQ(WTERMSIG(status), SIGTERM);
  rig_close();
}
#endif

TEST_WITH(workers_and_what_they_spawned_die_with_a_killed_owner, "process process-table") {
  CHECK_OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
  pid_t owner = fork();
  CHECK_GE(owner, 0);
  if (owner == 0) {
    OPEN(.workers = 2);
    CHECK_OK(RUN("act", "spawn")->status);
    RUN("act", "spin");
    _exit(1);
  }
  BLOCK_UNTIL(rig.board->steps);
  CHECK_OK(kill(owner, SIGKILL));
  await_end_of_all_descendants();
  CHECK_EQ(kill(rig.board->last_pid, 0), -1);
  CHECK_EQ(kill(rig.board->grandchild, 0), -1);
}

TEST_WITH(workers_die_with_an_owner_whose_fork_lives_on, "process") {
  CHECK_OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
  pid_t owner = fork();
  CHECK_GE(owner, 0);
  if (owner == 0) {
    OPEN(.workers = 1);
    if (fork() == 0) {
      BLOCK_UNTIL(rig.board->open_gates);
      _exit(0);
    }
    RUN("act", "spin");
    _exit(1);
  }
  BLOCK_UNTIL(rig.board->steps);
  CHECK_OK(kill(owner, SIGKILL));
  CHECK_EQ(waitpid(owner, NULL, 0), owner);
  CHECK_EQ(waitpid(rig.board->last_pid, NULL, 0), rig.board->last_pid);
  open_gate(0);
  await_end_of_all_descendants();
}

TEST_WITH(a_replacement_that_hangs_while_loading_is_stopped, "process") {
  OPEN(.workers = 1);
  rig.board->hold_setup = 1;
  CHECK_EQ(RUN("act", "exit")->status, OL_EWORKERDIED);
  probe *next = SUBMIT("echo", "next");
  AWAIT(rig.last_exited == 2);
  CHECK_CONTAINS(rig.exit_reason, "did not load in time");
  rig.board->hold_setup = 0;
  CHECK_STR(output(await(next)), "next");
  rig_close();
}

static void open_pool(void *unused) {
  (void)unused;
  OPEN(.workers = 1);
}

TEST_WITH(a_worker_outlives_the_thread_that_started_it, "process") {
  uv_thread_t creator;
  CHECK_OK(uv_thread_create(&creator, open_pool, NULL));
  CHECK_OK(uv_thread_join(&creator));
  turn_for(20);
  CHECK_EQ(RUN("echo", "")->worker, 1);
  rig_close();
}
