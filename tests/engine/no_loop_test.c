/* A program with no event loop at all. */
#include <poll.h>

#include "rig.h"

#define ANY_CODE MODES " process-table"

static ol_pool *create(void) {
  ol_pool *pool;
  ol_pool_options options = rig_options((ol_pool_options){.workers = 2});
  CHECK_OK(ol_pool_create(&pool, NULL, &options));
  return pool;
}

static void count_success(const ol_result *result, void *count) {
  CHECK_OK(result->status);
  ++*(int *)count;
}

TEST_WITH(run_waits_for_one_call, ANY_CODE) {
  ol_pool *pool = create();
  const ol_result *result;
  CHECK_OK(ol_run(pool, &REQUEST("echo", "hi", ), &result));
  CHECK_STR(output(result), "hi");
  ol_result_release(result);
  CHECK_EQ(ol_run(pool, &REQUEST("work", "@0", .timeout = 10), &result), OL_ETIMEDOUT);
  CHECK_CONTAINS(result->message, "timed out");
  ol_result_release(result);
  CHECK_EQ(ol_run(pool, &REQUEST(NULL, "", ), &result), OL_EINVAL);
  CHECK(!result);
  int partials = 0;
  CHECK_OK(ol_run(pool, &REQUEST("emit", "300", .on_partial = count_success, .context = &partials),
                  NULL));
  CHECK_EQ(partials, 300);
  open_gate(0);
  CHECK_OK(ol_pool_close(pool, NULL, NULL));
}

static void submit_100(ol_pool *pool, int *count) {
  for (int i = 0; i < 100; i++)
    CHECK_OK(
        ol_submit(pool, &REQUEST("work", "", .on_done = count_success, .context = count), NULL));
}

TEST_WITH(wait_and_close_run_callbacks_until_nothing_is_pending, ANY_CODE) {
  ol_pool *pool = create();
  int done = 0;
  submit_100(pool, &done);
  CHECK_OK(ol_pool_wait(pool));
  CHECK_EQ(done, 100);
  CHECK_OK(ol_pool_wait(pool));
  submit_100(pool, &done);
  CHECK_OK(ol_pool_close(pool, NULL, NULL));
  CHECK_EQ(done, 200);
  CHECK_EQ(rig.board->teardowns, rig.board->setups);
}

static void try_to_wait_then_close(const ol_result *result, void *pool) {
  CHECK_OK(result->status);
  CHECK_EQ(ol_pool_wait(pool), OL_EINVAL);
  CHECK_EQ(ol_pool_poll(pool), OL_EINVAL);
  CHECK_EQ(ol_run(pool, &REQUEST("echo", "", ), NULL), OL_EINVAL);
  CHECK_OK(ol_pool_close(pool, NULL, NULL));
}

TEST_WITH(a_callback_may_close_the_pool_but_not_wait, MODES) {
  ol_pool *pool = create();
  CHECK_OK(ol_submit(pool, &REQUEST("echo", "", .on_done = try_to_wait_then_close, .context = pool),
                     NULL));
  CHECK_OK(ol_pool_wait(pool));
  CHECK_GT(rig.board->teardowns, 0);
}

TEST_WITH(the_descriptor_is_quiet_until_there_is_something_to_do, "thread-poll process-poll") {
  OPEN(.workers = 1);
  probe *call = hold("@0");
  struct pollfd watched = {ol_pool_fd(rig.pool), POLLIN, 0};
  while (poll(&watched, 1, 20) > 0) CHECK_OK(ol_pool_poll(rig.pool));
  CHECK_OK(ol_pool_poll(rig.pool));
  CHECK_EQ(ol_pool_fd(rig.pool), watched.fd);
  CHECK_EQ(poll(&watched, 1, 5), 0);
  open_gate(0);
  CHECK_OK(await(call)->status);
  rig_close();
}

TEST_WITH(a_pool_with_a_loop_cannot_be_driven_by_hand, "thread") {
  OPEN(.workers = 1);
  CHECK_EQ(ol_pool_fd(rig.pool), OL_EINVAL);
  CHECK_EQ(ol_pool_poll(rig.pool), OL_EINVAL);
  CHECK_EQ(ol_pool_wait(rig.pool), OL_EINVAL);
  CHECK_EQ(ol_run(rig.pool, &REQUEST("echo", "", ), NULL), OL_EINVAL);
  rig_close();
}
