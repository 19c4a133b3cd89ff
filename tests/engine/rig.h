/* One pool for each test, set up as the words in the test's variant say:
 *
 *     thread, process, loop    the mode
 *     table                    a linked table, not a module file
 *     poll                     no libuv loop: the test polls the pool's descriptor
 *     sliced                   the sliced form of the tasks, which loop mode always has
 *
 * With sliced tasks `.workers` also stands for how many calls run at once, unless the test sets
 * `.max_sliced`. So the same test holds in every mode. */
#ifndef OFFLOOP_TEST_RIG_H
#define OFFLOOP_TEST_RIG_H

#include <offloop.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "harness.h"
#include "tasks.h"

#define WORKERS "thread process"
#define MODES WORKERS " loop"
#define SLICED_MODES "thread-sliced process-sliced loop"
#define EVERYWHERE MODES " thread-table process-table loop-table thread-poll process-poll loop-poll"

/* A submitted call and what came of it. It lives until the rig closes. */
typedef struct probe {
  ol_id id;
  const ol_result *result;
  int rank; /* among the calls that have settled, from 1 */
  long partials;
  void (*then)(struct probe *);
  struct probe *next;
} probe;

extern struct rig {
  ol_pool *pool; /* NULL once it is gone */
  uv_loop_t loop;
  board *board;
  int settled, events[OL_EVENT_QUEUE_DRAINED + 1];
  ol_worker_id last_exited;
  char exit_reason[256];
  void (*on_event)(const ol_event *);
} rig;

bool variant_has(const char *word);
/* Fills in the mode, the code and the board. */
ol_pool_options rig_options(ol_pool_options options);
/* OPEN waits until `.min_workers`, by default all of `.workers`, are ready. OPEN_COLD does not. */
#define OPEN(...) rig_open(true, (ol_pool_options){__VA_ARGS__})
#define OPEN_COLD(...) rig_open(false, (ol_pool_options){__VA_ARGS__})
void rig_open(bool warm, ol_pool_options options);
/* Opens every gate and closes the pool, unless the test has passed rig_on_closed to do that itself.
 * Checks that each call settled, the loop closes, and no descriptor or child process is left. */
void rig_close(void);
void rig_on_closed(void *context);
void rig_await_closed(void);

/* SUBMIT("task", "text", more fields of the request...) */
#define REQUEST(task_, text, ...) ((ol_request){.task = (task_), .input = bytes(text), __VA_ARGS__})
#define SUBMIT(...) submit(REQUEST(__VA_ARGS__, ))
#define RUN(...) await(SUBMIT(__VA_ARGS__))
#define TRY(...) try_submit(REQUEST(__VA_ARGS__, ), NULL)
ol_bytes bytes(const char *text);
int try_submit(ol_request request, probe **accepted);
probe *submit(ol_request request);
/* For ol_pool_ready and ol_pool_reload, with probe_settle as the callback. */
probe *probe_new(void);
void probe_settle(const ol_result *result, void *context);
/* An on_partial that checks the sequence "0", "1"... */
void probe_count_partial(const ol_result *result, void *context);
probe *reload(void);
/* Submits a call of "work" and returns once it has started. */
probe *hold(const char *input);
void open_gate(int gate);

/* Turns the loop. Nothing but the pool wakes it, so a lost wake-up hangs the test. */
void turn(void);
const ol_result *await(probe *call);
#define AWAIT(condition)                                                                           \
  while (!(condition)) turn()
/* For a condition whose change wakes nobody. */
void turn_briefly(void);
#define UNTIL(condition)                                                                           \
  while (!(condition)) turn_briefly()
/* As an owner that is busy: the loop does not turn. */
#define BLOCK_UNTIL(condition)                                                                     \
  while (!(condition)) usleep(200)
/* For showing that something does not happen. Returns how many turns the loop took. */
int turn_for(uint64_t milliseconds);

/* The output of a call that succeeded; the number that is all of it or follows its "#". */
const char *output(const ol_result *result);
long number(const ol_result *result);
/* The last character of each run's input, in the order of their starts. */
const char *start_order(void);
ol_stats stats(void);
ol_worker_info worker_at(size_t index);

#endif
