/* Swapping a module's code while the pool runs. */
#include <stdio.h>

#include "rig.h"

static char path[sizeof FIXTURE_DIR + 32];

static void remove_module(void) { unlink(path); }

/* Writes into the same file, as a linker or cp may. */
static void overwrite(const char *source) {
  if (!path[0]) CHECK_OK(atexit(remove_module));
  snprintf(path, sizeof path, FIXTURE_DIR "/reloaded_%d.so", getpid());
  uv_fs_t request;
  CHECK_OK(uv_fs_copyfile(NULL, &request, source, path, 0, NULL));
  uv_fs_req_cleanup(&request);
}

static void replace(const char *source) {
  remove_module();
  overwrite(source);
}

#define VERSION(number) FIXTURE_DIR "/version_" #number ".so"

TEST_WITH(after_a_reload_calls_get_the_new_code_and_no_old_result, MODES) {
  replace(VERSION(1));
  OPEN(.module = path, .workers = 2);
  for (long round = 0; round < 6; round++) {
    long version = round % 2 + 1;
    CHECK_EQ(number(RUN("cached", "")), version);
    CHECK_EQ(number(RUN("version", "")), version);
    CHECK_EQ(RUN("only_in_1", "")->status, version == 1 ? 0 : OL_ENOTASK);
    CHECK_EQ(ol_pool_has_task(rig.pool, "only_in_2"), version == 2);
    CHECK_EQ(stats().generation, round + 1);
    replace(version == 1 ? VERSION(2) : VERSION(1));
    CHECK_OK(await(reload())->status);
  }
  rig_close();
}

TEST_WITH(no_call_fails_during_a_reload, MODES) {
  replace(VERSION(1));
  OPEN(.module = path, .workers = 2);
  replace(VERSION(2));
  probe *reloaded = reload();
  while (!reloaded->result) {
    for (int i = 0; i < 20; i++) SUBMIT("version", "");
    turn();
  }
  for (int i = 0; i < 100; i++) CHECK_EQ(number(RUN("version", "")), 2);
  AWAIT(stats().pending == 0);
  CHECK_EQ(stats().calls.failed + stats().workers_died, 0);
  rig_close();
}

TEST_WITH(an_old_worker_finishes_its_call_which_new_calls_do_not_join, MODES) {
  OPEN(.workers = 1);
  probe *old = SUBMIT("cached", "@0");
  UNTIL(rig.board->started == 1);
  CHECK_OK(await(reload())->status);
  probe *fresh = SUBMIT("cached", "@0");
  UNTIL(rig.board->started == 2);
  open_gate(0);
  CHECK_EQ(number(await(old)), 1);
  CHECK_EQ(number(await(fresh)), 2);
  CHECK_EQ(number(RUN("cached", "@0")), 2);
  UNTIL(stats().workers == 1);
  CHECK_EQ(rig.board->teardowns, 1);
  rig_close();
}

TEST_WITH(code_that_does_not_load_leaves_the_old_in_place, MODES) {
  replace(VERSION(1));
  OPEN(.module = path, .workers = 1);
  replace(FIXTURE_DIR "/wrong_abi.so");
  CHECK_EQ(await(reload())->status, OL_EMODULE);
  replace(VERSION(2));
  CHECK_OK(truncate(path, 5000));
  CHECK_CONTAINS(await(reload())->message, "cut short");
  remove_module();
  CHECK_EQ(await(reload())->status, OL_EMODULE);
  CHECK_EQ(number(RUN("version", "")), 1);
  replace(VERSION(2));
  CHECK_OK(await(reload())->status);
  CHECK_EQ(number(RUN("version", "")), 2);
  rig_close();
}

TEST_WITH(reloads_that_overlap_are_all_answered, MODES) {
  replace(VERSION(1));
  OPEN_COLD(.module = path, .workers = 2);
  probe *first = reload();
  CHECK_OK(ol_pool_reload(rig.pool, NULL, NULL));
  unlink(path);
  overwrite(VERSION(2));
  CHECK_OK(await(reload())->status);
  CHECK_OK(await(first)->status);
  CHECK_EQ(number(RUN("version", "")), 2);
  reload();
  rig_close();
}

TEST_WITH(a_copied_module_may_be_overwritten_while_it_runs, MODES) {
  replace(VERSION(1));
  OPEN(.module = path, .workers = 1, .copy_module = true, .max_tasks_per_worker = 2);
  overwrite(VERSION(2));
  for (int i = 0; i < 5; i++) CHECK_EQ(number(RUN("version", "")), 1);
  CHECK_OK(await(reload())->status);
  CHECK_EQ(number(RUN("version", "")), 2);
  rig_close();
}

TEST_WITH(a_replacement_worker_loads_the_code_in_use_whatever_the_file_is_now, MODES) {
  replace(VERSION(1));
  OPEN(.module = path, .workers = 1, .max_tasks_per_worker = 1);
  replace(FIXTURE_DIR "/wrong_abi.so");
  CHECK_EQ(await(reload())->status, OL_EMODULE);
  for (int i = 0; i < 3; i++) CHECK_EQ(number(RUN("version", "")), 1);
  replace(VERSION(2));
  for (int i = 0; i < 3; i++) CHECK_EQ(number(RUN("version", "")), 1);
  rig_close();
}

TEST_WITH(a_reload_that_never_finishes_loading_fails, "process") {
  OPEN(.workers = 1);
  rig.board->hold_setup = 1;
  probe *hung = reload();
  CHECK_STR(output(RUN("echo", "meanwhile")), "meanwhile");
  /* Waiting half a minute once is enough. */
  if (!TEST_SANITIZED) CHECK_CONTAINS(await(hung)->message, "still loading");
  rig.board->hold_setup = 0;
  CHECK_OK(await(reload())->status);
  rig_close();
}
