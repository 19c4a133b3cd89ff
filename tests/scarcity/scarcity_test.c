/* One pool's whole life, run again for each allocation and system call that could fail in it. */
#include <offloop.h>
#include <string.h>
#include <sys/wait.h>
#include <uv.h>

#include "harness.h"
#include "saboteur.h"

static int echo(ol_call *call) {
  int status = ol_set_content_type(call, "application/x-echo");
  return status ? status : ol_reply(call, ol_input(call).data, ol_input(call).size);
}

static int repeat(ol_call *call, void *state) {
  int *times = state, status = ol_emit(call, ol_input(call).data, ol_input(call).size);
  return status ? status : ++*times < 3 ? OL_AGAIN : echo(call);
}

OL_TABLE(tasks, {.name = "plain", .run = echo}, {.name = "cached", .run = echo, .flags = OL_CACHE},
         {.name = "limited", .run = echo, .concurrency = 1},
         {.name = "sliced", .step = repeat, .state_size = sizeof(int)});

void test_before_main(void) { ol_worker_main(&tasks); }

typedef struct {
  ol_bytes input;
  int accepted, settled, status, partials;
} record;

static void on_done(const ol_result *result, void *context) {
  record *self = context;
  self->settled++;
  self->status = result->status;
  if (result->status) {
    CHECK(*result->message);
    return;
  }
  CHECK_EQ(result->output.size, self->input.size);
  CHECK(self->input.size == 0 || !memcmp(result->output.data, self->input.data, self->input.size));
  if (strcmp(result->task, "sliced") == 0) CHECK_EQ(self->partials, 3);
}

static void on_partial(const ol_result *result, void *context) {
  record *self = context;
  CHECK_EQ(result->output.size, self->input.size);
  self->partials++;
}

enum { SIZES = 3, TASKS = 4, ROUND = 2 * SIZES * TASKS, RECORDS = 2 * ROUND + 2 };

static void submit_round(ol_pool *pool, record *records) {
  static const size_t sizes[SIZES] = {5, 500, 70000};
  static char text[70000] = "some text";
  for (int i = 0; i < ROUND; i++) {
    const ol_task *task = &tasks.tasks[i % TASKS];
    records[i].input = (ol_bytes){text, sizes[i / TASKS % SIZES]};
    ol_request request = {.task = task->name,
                          .input = records[i].input,
                          .on_done = on_done,
                          .on_partial = task->step ? on_partial : NULL,
                          .context = &records[i],
                          .key = i < ROUND / 2 ? records[i].input : (ol_bytes){0}};
    int status = ol_submit(pool, &request, NULL);
    CHECK(status == 0 || status == OL_ENOMEM);
    records[i].accepted = status == 0;
  }
}

static void drive(ol_pool *pool, uv_loop_t *loop) {
  CHECK_OK(loop ? uv_run(loop, UV_RUN_DEFAULT) : ol_pool_wait(pool));
}

/* Returns how many calls did not succeed. */
static int live_once(uv_loop_t *loop) {
  record records[RECORDS] = {0}, *ready = &records[RECORDS - 2], *reloaded = &records[RECORDS - 1];
  ol_error error = {""};
  const char *variant = test_variant();
  ol_pool_options options = {.table = &tasks,
                             .mode = strstr(variant, "process") ? OL_PROCESS
                                     : strstr(variant, "loop")  ? OL_LOOP
                                                                : OL_THREAD,
                             .workers = 2,
                             .error = &error};
  ol_pool *pool;
  if (ol_pool_create(&pool, loop, &options) != 0) {
    CHECK(*error.message);
    return RECORDS;
  }
  ready->accepted = ol_pool_ready(pool, on_done, ready) == 0;
  submit_round(pool, records);
  drive(pool, loop);
  reloaded->accepted = ol_pool_reload(pool, on_done, reloaded) == 0;
  drive(pool, loop);
  submit_round(pool, records + ROUND);
  CHECK_OK(ol_pool_close(pool, NULL, NULL));
  if (loop) drive(pool, loop);
  int failed = 0;
  for (int i = 0; i < RECORDS; i++) {
    CHECK_EQ(records[i].settled, records[i].accepted);
    failed += !records[i].accepted || records[i].status;
  }
  return failed;
}

static void fail_each_in_turn(long in_a_row) {
  uv_loop_t own, *loop = strstr(test_variant(), "wait") ? NULL : &own;
  CHECK_OK(uv_loop_init(&own));
  CHECK_EQ(live_once(loop), 0);
  int descriptors = test_count_descriptors();
  long first = 0;
  for (bool hit = true; hit;) {
    sabotage_begin(++first, in_a_row);
    live_once(loop);
    hit = sabotage_end();
    CHECK_OK(uv_run(&own, UV_RUN_DEFAULT));
    CHECK_EQ(test_count_descriptors(), descriptors);
    CHECK_EQ(waitpid(-1, NULL, WNOHANG), -1);
  }
  CHECK_GT(first, 50);
  CHECK_OK(uv_loop_close(&own));
}

TEST_WITH(any_one_failure_loses_no_call_and_leaks_nothing, "thread process loop thread-wait") {
  fail_each_in_turn(1);
}

TEST_WITH(nor_do_several_in_a_row, "thread loop") { fail_each_in_turn(5); }
