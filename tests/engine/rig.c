#include "rig.h"

#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

OL_TABLE_WITH(plain_table, set_up, tear_down, PLAIN_TASKS);
OL_TABLE_WITH(sliced_table, set_up, tear_down, SLICED_TASKS);

struct rig rig;
static char board_path[64];
static probe *probes;
static uv_timer_t tick;
static bool polls, submitting;
static struct pollfd watched = {.events = POLLIN};
static int descriptors_before;

void test_before_main(void) {
  ol_worker_main(&plain_table);
  ol_worker_main(&sliced_table);
  int file = memfd_create("board", MFD_CLOEXEC);
  CHECK_OK(ftruncate(file, sizeof(board)));
  rig.board = mmap(NULL, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(rig.board != MAP_FAILED);
  snprintf(board_path, sizeof board_path, "/proc/%d/fd/%d", getpid(), file);
}

bool variant_has(const char *word) { return strstr(test_variant(), word) != NULL; }

static void on_event(const ol_event *event, void *context) {
  CHECK(context == &rig);
  rig.events[event->type]++;
  if (event->type == OL_EVENT_WORKER_EXITED) {
    rig.last_exited = event->worker;
    snprintf(rig.exit_reason, sizeof rig.exit_reason, "%s", event->reason ? event->reason : "");
  }
  if (rig.on_event) rig.on_event(event);
}

ol_pool_options rig_options(ol_pool_options options) {
  options.mode = variant_has("process") ? OL_PROCESS : variant_has("loop") ? OL_LOOP : OL_THREAD;
  bool sliced = options.mode == OL_LOOP || variant_has("sliced");
  if (variant_has("table"))
    options.table = sliced ? &sliced_table : &plain_table;
  else if (!options.module)
    options.module = sliced ? FIXTURE_DIR "/sliced.so" : FIXTURE_DIR "/plain.so";
  if (sliced && !options.max_sliced)
    options.max_sliced = options.mode == OL_LOOP ? options.workers : 1;
  options.worker_data = bytes(board_path);
  options.on_event = on_event;
  options.context = &rig;
  return options;
}

void rig_open(bool warm, ol_pool_options options) {
  /* The first loop makes descriptors that libuv keeps for the whole process. */
  CHECK_OK(uv_loop_init(&rig.loop));
  CHECK_OK(uv_loop_close(&rig.loop));
  descriptors_before = test_count_descriptors();
  CHECK_OK(uv_loop_init(&rig.loop));
  CHECK_OK(uv_timer_init(&rig.loop, &tick));

  polls = variant_has("poll");
  if (warm && !options.min_workers) options.min_workers = options.workers;
  options = rig_options(options);
  ol_error error = {""};
  options.error = &error;
  if (ol_pool_create(&rig.pool, polls ? NULL : &rig.loop, &options)) FAIL("%s", error.message);
  if (polls) CHECK_GE(watched.fd = ol_pool_fd(rig.pool), 0);
  if (!warm) return;
  probe *ready = probe_new();
  CHECK_OK(ol_pool_ready(rig.pool, probe_settle, ready));
  CHECK_STR(await(ready)->message, "");
  if (options.mode != OL_LOOP) UNTIL(rig.events[OL_EVENT_WORKER_STARTED] >= options.min_workers);
  rig.settled = 0;
}

void rig_on_closed(void *context) {
  CHECK(context == &rig);
  CHECK(rig.pool);
  rig.pool = NULL;
}

void rig_await_closed(void) { AWAIT(!rig.pool); }

void rig_close(void) {
  rig.board->open_gates = ~0;
  if (rig.pool) CHECK_OK(ol_pool_close(rig.pool, rig_on_closed, &rig));
  rig_await_closed();
  uv_close((uv_handle_t *)&tick, NULL);
  CHECK_OK(uv_run(&rig.loop, UV_RUN_DEFAULT));
  CHECK_OK(uv_loop_close(&rig.loop));
  while (probes) {
    probe *first = probes;
    probes = first->next;
    CHECK(first->result);
    ol_result_release(first->result);
    free(first);
  }
  CHECK_EQ(waitpid(-1, NULL, WNOHANG), -1);
  /* A thread that was inside a task lets go of its own when it returns. */
  BLOCK_UNTIL(test_count_descriptors() == descriptors_before);
}

ol_bytes bytes(const char *text) { return (ol_bytes){text, strlen(text)}; }

probe *probe_new(void) {
  probe *self = calloc(1, sizeof *self);
  CHECK(self);
  self->next = probes;
  return probes = self;
}

void probe_settle(const ol_result *result, void *context) {
  probe *self = context;
  CHECK(!submitting);
  CHECK(!self->result);
  if (self->id) CHECK_EQ(result->id, self->id);
  CHECK(self->result = ol_result_retain(result));
  self->rank = ++rig.settled;
  if (self->then) self->then(self);
}

void probe_count_partial(const ol_result *result, void *context) {
  probe *self = context;
  CHECK(!self->result);
  CHECK_EQ(result->id, self->id);
  CHECK_EQ(number(result), self->partials++);
}

int try_submit(ol_request request, probe **accepted) {
  probe *self = probe_new();
  request.on_done = probe_settle;
  request.context = self;
  submitting = true;
  int status = ol_submit(rig.pool, &request, &self->id);
  submitting = false;
  if (status) {
    probes = self->next;
    free(self);
    return status;
  }
  CHECK_NE(self->id, 0);
  if (accepted) *accepted = self;
  return 0;
}

probe *submit(ol_request request) {
  probe *accepted = NULL;
  CHECK_OK(try_submit(request, &accepted));
  return accepted;
}

probe *reload(void) {
  probe *self = probe_new();
  CHECK_OK(ol_pool_reload(rig.pool, probe_settle, self));
  return self;
}

probe *hold(const char *input) {
  int before = rig.board->started;
  probe *call = SUBMIT("work", input);
  UNTIL(rig.board->started > before);
  return call;
}

void open_gate(int gate) { rig.board->open_gates |= 1 << gate; }

static void on_tick(uv_timer_t *timer) { uv_stop(timer->loop); }

static void turn_within(int milliseconds) {
  if (polls) {
    if (poll(&watched, 1, milliseconds) > 0) CHECK_OK(ol_pool_poll(rig.pool));
    return;
  }
  if (milliseconds >= 0) CHECK_OK(uv_timer_start(&tick, on_tick, (uint64_t)milliseconds, 0));
  if (!uv_loop_alive(&rig.loop)) FAIL("the loop has ended, but the test still waits");
  uv_run(&rig.loop, UV_RUN_ONCE);
  uv_timer_stop(&tick);
}

void turn(void) { turn_within(-1); }
void turn_briefly(void) { turn_within(1); }

int turn_for(uint64_t milliseconds) {
  int turns = 0;
  for (uint64_t now = uv_hrtime(), end = now + milliseconds * 1000000; now < end; turns++) {
    turn_within((int)((end - now) / 1000000) + 1);
    now = uv_hrtime();
  }
  return turns;
}

const ol_result *await(probe *call) {
  AWAIT(call->result);
  return call->result;
}

const char *output(const ol_result *result) {
  CHECK_STR(result->message, "");
  CHECK_OK(result->status);
  return result->output.data;
}

long number(const ol_result *result) {
  const char *text = output(result), *mark = strrchr(text, '#');
  return strtol(mark ? mark + 1 : text, NULL, 10);
}

const char *start_order(void) {
  static char order[sizeof rig.board->order];
  for (size_t i = 0; i < sizeof order; i++) order[i] = rig.board->order[i];
  return order;
}

ol_stats stats(void) {
  ol_stats now;
  ol_pool_stats(rig.pool, &now);
  return now;
}

ol_worker_info worker_at(size_t index) {
  ol_worker_info info;
  CHECK_OK(ol_pool_worker(rig.pool, index, &info));
  return info;
}
