/* Random mixes of everything. TEST_SEED picks another mix. */
#include <signal.h>
#include <stdio.h>

#include "rig.h"

enum { CALLS = TEST_SANITIZED ? 2000 : 12000, IN_FLIGHT = 200, LARGEST = 70000 };

typedef struct {
  probe *probe;
  ol_request request;
  unsigned value;
  bool cancelled;
} record;

static record records[CALLS];
static unsigned short random_state[3];

static unsigned below(unsigned limit) { return (unsigned)nrand48(random_state) % limit; }

static void seed(void) {
  unsigned long long value = test_seed();
  memcpy(random_state, &value, sizeof random_state);
}

static ol_bytes input_of(const record *call) {
  static char text[LARGEST];
  if (strcmp(call->request.task, "count") == 0 || call->request.on_partial)
    return (ol_bytes){text, (size_t)snprintf(text, sizeof text, "%u", call->value % 200 + 1)};
  size_t size = 12 + (call->value % 16 ? call->value % 400 : call->value * 31 % (LARGEST - 12));
  memset(text, 'a' + (int)(call->value % 26), size);
  snprintf(text, 12, "%011u", call->value);
  return (ol_bytes){text, size};
}

static void submit_random(record *call, unsigned index) {
  static const char *const tasks[] = {"echo",    "work",  "cached", "coalesced",
                                      "limited", "count", "emit"};
  const char *task = tasks[below(7)];
  call->value = below(2) ? below(20) : index;
  call->request = (ol_request){.task = task,
                               .priority = (ol_priority)below(3),
                               .timeout = below(8) ? 0 : 1 + below(3),
                               .retries = below(4) ? 0 : OL_UNLIMITED,
                               .sharing = below(8) ? 0 : (int)below(4) - 1,
                               .on_partial = strcmp(task, "emit") ? NULL : probe_count_partial};
  call->request.input = input_of(call);
  call->probe = submit(call->request);
}

static void check_own_answer(const record *call, bool workers_die) {
  const ol_result *result = await(call->probe);
  CHECK_STR(result->task, call->request.task);
  CHECK_EQ(result->status == OL_ECANCELLED, call->cancelled);
  if (call->cancelled || (result->status == OL_ETIMEDOUT && call->request.timeout)) return;
  if (result->status == OL_EWORKERDIED && workers_die) {
    CHECK(!call->request.retries || call->request.on_partial);
  } else if (call->request.on_partial) {
    CHECK_STR(output(result), "done");
    CHECK_EQ(call->probe->partials, call->value % 200 + 1);
  } else {
    ol_bytes input = input_of(call);
    const char *answer = output(result);
    CHECK_GE(result->output.size, input.size);
    CHECK(memcmp(answer, input.data, input.size) == 0);
    CHECK(answer[input.size] == '\0' || answer[input.size] == '#');
  }
}

/* Only the pool reaps its workers, so the number is still theirs. */
static bool kill_a_ready_worker(void) {
  ol_worker_info worker;
  return ol_pool_worker(rig.pool, below(3), &worker) == 0 && worker.phase == OL_WORKER_READY &&
         kill((pid_t)worker.pid, SIGKILL) == 0;
}

static void disturb(record *victim, bool workers_die) {
  unsigned choice = below(1000);
  if (choice < 100) {
    int status = (choice % 2 ? ol_cancel : ol_abandon)(rig.pool, victim->probe->id);
    CHECK(status == 0 || status == OL_ENOCALL);
    victim->cancelled |= status == 0;
  } else if (choice < 105) {
    ol_pool_clear_cache(rig.pool);
  } else if (choice < 106) {
    CHECK_OK(ol_pool_reload(rig.pool, NULL, NULL));
  } else if (choice < 110 && workers_die) {
    kill_a_ready_worker();
  } else if (choice < 130) {
    turn_briefly();
  }
}

TEST_WITH(every_call_settles_once_with_its_own_answer, EVERYWHERE " thread-sliced process-sliced") {
  seed();
  bool workers_die = variant_has("process");
  OPEN_COLD(.workers = 3, .max_sliced = 4, .grace = 1, .idle_timeout = 2, .cache_size = 100000,
            .max_tasks_per_worker = 700);
  for (unsigned i = 0; i < CALLS; i++) {
    submit_random(&records[i], i);
    disturb(&records[i - below(i < 50 ? i + 1 : 50)], workers_die);
    AWAIT(stats().pending < IN_FLIGHT);
  }
  for (unsigned i = 0; i < CALLS; i++) check_own_answer(&records[i], workers_die);
  UNTIL(stats().running + stats().queued + stats().queue_bytes == 0);
  CHECK_EQ(stats().calls.completed + stats().calls.failed, CALLS);
  rig_close();
}

TEST_WITH(a_kill_under_load_fails_at_most_one_call_and_repeats_none, "process") {
  seed();
  OPEN(.workers = 3);
  unsigned kills = 0;
  for (unsigned i = 0; i < CALLS; i++) {
    records[i] = (record){.request.task = "work", .value = i};
    records[i].request.input = input_of(&records[i]);
    records[i].probe = submit(records[i].request);
    if (below(100) == 0) kills += kill_a_ready_worker();
    AWAIT(stats().pending < IN_FLIGHT);
  }
  for (unsigned i = 0; i < CALLS; i++) check_own_answer(&records[i], true);
  CHECK_GT(kills, 0);
  CHECK_LE(stats().calls.failed, kills);
  CHECK_LE(rig.board->started, CALLS);
  rig_close();
}
