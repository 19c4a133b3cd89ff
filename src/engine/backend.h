/* A backend carries admitted runs away and brings their outcomes back. A run is one computation,
 * for which any number of calls may wait. Everything here happens on the owner's thread. */
#ifndef ENGINE_BACKEND_H
#define ENGINE_BACKEND_H

#include <stdalign.h>

#include "engine/outcome.h"
#include "engine/settings.h"
#include "util/heap.h"
#include "util/lanes.h"
#include "worker/worker.h"

/* The part of a run that a backend may read. */
typedef struct {
  list link; /* the backend's to use, from `send` until the run ends or is recalled */
  const char *task;
  ol_bytes input; /* set by `keep_input`; a NUL follows */
  uint64_t submitted;
  ol_worker_id worker; /* the only one that may run it, or 0 */
  uint16_t task_number;
  uint8_t format, lane;
  bool marked;   /* the task's declaration is unknown, so a worker may return the run */
  bool shared;   /* other calls, or the cache, may get its result too */
  bool streamed; /* partial results are wanted */
  bool paused;   /* and should be held back for now */
  alignas(max_align_t) char own[]; /* `run_size` bytes for the backend, zeroed */
} run;

struct backend {
  size_t run_size;

  /* Its handles must not keep the loop alive; the pool does that. After a failure, `free` follows
   * at once, so leave no handle open. */
  int (*open)(backend *self, ol_pool *pool, struct uv_loop_s *loop, const pool_settings *settings,
              const ol_pool_options *options);
  /* The pool is complete, and the backend may call into it from here on. */
  void (*start)(backend *self);
  /* No call is pending. Stop, at once if `force`, and call pool_backend_closed when no run is
   * left. A graceful close may be followed by a forced one. */
  void (*close)(backend *self, bool force);
  void (*free)(backend *self);

  /* Numbers count from 0, and each is named once, before its first run. */
  int (*name_task)(backend *self, uint16_t number, const char *name);
  /* Copies a new run's input. `drop_input` follows when the run ends. */
  int (*keep_input)(backend *self, run *run, ol_bytes input);
  void (*drop_input)(backend *self, run *run);
  /* See pool_lend_input. Optional. */
  char *(*lend_input)(backend *self, size_t size);

  /* From here the run is the backend's, until `recall` succeeds or the backend passes it to
   * run_finished, run_lost or run_returned. It may then be sent again. */
  void (*send)(backend *self, run *run);
  /* True if the run has not started and now never will. */
  bool (*recall)(backend *self, run *run);
  /* Nobody waits for a run that could not be recalled. Tell it, and stop its worker once the grace
   * is over and the run has had `allowance` nanoseconds. */
  void (*abandon)(backend *self, run *run, uint64_t allowance);
  /* `run->lane` has become a higher one. */
  void (*promote)(backend *self, run *run);
  /* `run->paused` has become false. */
  void (*resume)(backend *self, run *run);

  /* Hands what has arrived to the pool, until about `deadline`. True if nothing is left. */
  bool (*poll)(backend *self, uint64_t deadline);
  /* May spin briefly. True if `poll` now has something. */
  bool (*linger)(backend *self, uint64_t now);
  /* The loop is about to wait. False if `poll` has something after all; otherwise the backend calls
   * pool_turn or pool_wake when it has. */
  bool (*rest)(backend *self);

  /* Somebody waits for pool_loaded or pool_load_failed. */
  void (*load)(backend *self);
  /* Loads the code anew as `generation`, in place of any reload that is under way. It ends with
   * pool_loaded or pool_load_failed for that generation. */
  void (*reload)(backend *self, uint64_t generation);

  /* How many runs the workers can have in hand, beyond which runs count towards `max_queue`.
   * Unless `exact`, a cheap lower bound will do. */
  uint64_t (*capacity)(backend *self, bool exact);
  /* Fills `running` and the figures about workers, and subtracts from `queued`, which arrives as
   * the number of all runs, those that have reached a worker. */
  void (*stats)(backend *self, ol_stats *stats);
  bool (*worker)(backend *self, size_t index, ol_worker_info *info);
  /* See pool_free_worker. Optional. */
  ol_worker_id (*free_worker)(backend *self);
  /* Optional, for a backend that shares runs with other pools. */
  bool (*machine)(backend *self, size_t index, ol_machine_info *info);
  void (*clear_cache)(backend *self);
};

/* These run the program's callbacks, so call them only from `poll` or a timer. The callbacks may
 * call the backend's methods on any run. */

void run_finished(ol_pool *pool, run *run, const outcome *outcome);
void run_emitted(ol_pool *pool, run *run, const outcome *partial);
void pool_emit(ol_pool *pool, const ol_event *event);
void pool_pass_note(ol_pool *pool, ol_worker_id worker, unsigned format, ol_bytes note);

/* These run none, so any method may call them. */

/* The run is gone with its worker. Calls with retries left have it sent again if the status is
 * OL_EWORKERDIED; the others fail with `failure`. */
void run_lost(ol_pool *pool, run *run, const outcome *failure);
/* A worker gave a marked run back unrun. */
void run_returned(ol_pool *pool, run *run);
/* False without memory. */
bool pool_declare(ol_pool *pool, uint64_t generation, const char *name,
                  const task_declaration *declaration);
/* Every task of this generation is declared, and from now on it is the one in use. */
void pool_loaded(ol_pool *pool, uint64_t generation);
/* For the generation in use, it also recalls and fails every waiting run, so do not call it from a
 * method that was given a run. */
void pool_load_failed(ol_pool *pool, uint64_t generation, const outcome *failure);
void pool_backend_closed(ol_pool *pool);
/* Tells the door of a worker that is about to start. The door may submit calls. */
void pool_announce_launch(ol_pool *pool, ol_worker_id worker);

/* For a backend that shares runs with other pools. Gives OL_COALESCE or OL_CACHE, or 0 if the run
 * is not shared. `key` is the caller's own, or has no data if the input is the key. */
unsigned run_sharing(run *run, ol_bytes *key);
/* Before run_finished: the outcome comes from another pool's run, or from a cache. */
void run_was_shared(ol_pool *pool, run *run, ol_source source);

/* For a door that takes calls from a queue that other pools serve too. */

/* How many more runs the workers could start now; negative while runs wait for a worker. */
int64_t pool_free_places(ol_pool *pool);
/* Cancels a call that waits for a worker, so that it never starts. False for any other call. */
bool pool_recall(ol_pool *pool, ol_id id);
/* Like ol_cancel, with the `allowance` of a backend's `abandon`. */
void pool_withdraw(ol_pool *pool, ol_id id, uint64_t allowance);

/* Asks for a turn before the loop next waits. */
void pool_wake(ol_pool *pool);
/* Takes a turn now. Only for the backend's own libuv callbacks. */
void pool_turn(ol_pool *pool);

/* Timers fire inside a turn, after the outcomes that came before their time. A zeroed timer is
 * stopped, and starting one that runs moves it. `due` is a time of os_now, or NEVER. */
typedef struct timer {
  heap_node node;
  void (*fire)(ol_pool *pool, struct timer *timer);
} timer;

void timer_start(ol_pool *pool, timer *timer, uint64_t due,
                 void (*fire)(ol_pool *pool, struct timer *timer));
void timer_stop(ol_pool *pool, timer *timer);
static inline bool timer_runs(const timer *timer) { return heap_holds(&timer->node); }

backend *pool_backend(const ol_pool *pool);

#endif
