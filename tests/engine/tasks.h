/* The tasks that the engine's tests call, as a module file and as a linked table. */
#ifndef OFFLOOP_TEST_TASKS_H
#define OFFLOOP_TEST_TASKS_H

#include <offloop/module.h>
#include <stdatomic.h>

/* Memory that a test shares with its workers. Set-up maps the file that worker_data names. */
typedef struct {
  atomic_int open_gates; /* a bit for each */
  atomic_int started, finished, running, most_running;
  atomic_int setups, teardowns, cleanups, saw_cancel, emitted, steps;
  atomic_int refuse_setup, crash_in_setup, hold_setup;
  atomic_int last_pid, grandchild;
  atomic_char order[256]; /* the last character of each input, as the runs started */
} board;

typedef struct {
  long serial, count;
} progress;

int set_up(ol_call *call, void **state);
void tear_down(void *state);

/* Answers "INPUT#N", where N counts the runs. An input that starts with "@G" first waits for gate
 * G, deaf to cancellation; one that holds "!" then fails. */
int work(ol_call *call);
int work_step(ol_call *call, void *state);
void work_cleanup(ol_call *call, void *state);

/* Emits "0", "1"... as many as its input says, and answers "done". */
int emit(ol_call *call);
int emit_step(ol_call *call, void *state);

int echo(ol_call *call);
int polite(ol_call *call); /* runs until it is cancelled */
int act(ol_call *call);    /* does what its input names */
int count_step(ol_call *call, void *state);
int stuck_step(ol_call *call, void *state);
void count_cleanup(ol_call *call, void *state);

#define SLICES(step_, cleanup_)                                                                    \
  .step = (step_), .cleanup = (cleanup_), .state_size = sizeof(progress)
#define PLAIN_TASKS TASKS(work, emit, RUNS)
#define SLICED_TASKS TASKS(work_step, emit_step, SLICES)
#define RUNS(function, cleanup) .run = (function)

/* clang-format off */
#define TASKS(work, emit, AS)                                                                      \
  {.name = "work", AS(work, work_cleanup)},                                                        \
  {.name = "cached", AS(work, work_cleanup), .flags = OL_CACHE},                                   \
  {.name = "coalesced", AS(work, work_cleanup), .flags = OL_COALESCE},                             \
  {.name = "limited", AS(work, work_cleanup), .concurrency = 1},                                   \
  {.name = "hasty", AS(work, work_cleanup), .timeout = 20},                                        \
  {.name = "emit", AS(emit, count_cleanup), .flags = OL_CACHE},                                    \
  {.name = "echo", .run = echo},                                                                   \
  {.name = "polite", .run = polite},                                                               \
  {.name = "act", .run = act},                                                                     \
  {.name = "count", SLICES(count_step, count_cleanup)},                                            \
  {.name = "stuck", SLICES(stuck_step, count_cleanup)}
/* clang-format on */

enum { TASK_COUNT = 11 };

#endif
