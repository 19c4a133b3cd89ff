/* What the files of the engine share among themselves. */
#ifndef ENGINE_STATE_H
#define ENGINE_STATE_H

#include <uv.h>

#include "engine/backend.h"
#include "util/hash.h"
#include "util/spares.h"
#include "util/table.h"

typedef struct task {
  table_link by_name;
  uint16_t number;
  bool stray; /* a name that the module lacks; it belongs to one call */
  bool declared;
  task_declaration declaration;
  task_declaration next_declaration; /* of a reload that is under way */
  uint64_t next_generation;

  uint64_t active; /* runs that the backend has, which `concurrency` limits */
  lanes gate;      /* runs that this limit holds back */
  list marked;     /* runs from before the declaration was known, in order, and any behind them */
  list stirred;    /* in the pool's list while `gate` or `marked` may be able to move */

  uint64_t pending;
  ol_counts counts;
  ol_histogram *times; /* wait and run, from the first run on */
  char name[];
} task;

/* What makes calls equal. */
typedef struct {
  task *task;
  ol_bytes bytes;
  unsigned format; /* KEY_GIVEN for the caller's own key */
} share_key;
enum { KEY_GIVEN = 256 };

/* Leads from a key to a run in flight, or to a cached result. */
typedef struct entry {
  table_link by_key;
  list link; /* in `flights`, or in `cached`, least recently used first */
  share_key key;
  struct engine_run *run;
  kept_outcome *result;
  uint64_t expires;
} entry;

typedef enum { RUN_LOOSE, RUN_GATED, RUN_SENT } run_place;

typedef struct engine_run {
  list in_pool, in_marked;
  list calls; /* empty once the run is abandoned */
  task *task;
  entry *entry;
  kept_outcome *key; /* the caller's own, while a marked run may still need it */
  size_t bytes;      /* of its input and key */
  run_place place;
  bool stores, has_emitted;
} engine_run;

/* A `run` follows its engine_run in the same block. */
#define RUN_OFFSET ((sizeof(engine_run) + alignof(run) - 1) & ~(alignof(run) - 1))
static inline run *public_of(engine_run *self) { return (run *)((char *)self + RUN_OFFSET); }
static inline engine_run *engine_of(run *self) { return (engine_run *)((char *)self - RUN_OFFSET); }

typedef enum { CALL_NEW, CALL_WAITING, CALL_DECIDED } call_state;

/* Without a task, it is a notice: somebody waits for a load, and not for a run. */
typedef struct {
  table_link by_id; /* the id is the hash */
  list link;        /* among its run's calls, in a list of notices, or in `decided` */
  task *task;
  engine_run *run;
  ol_result_fn on_done, on_partial;
  void *context;
  uint64_t submitted, timeout, retries;
  timer deadline;
  kept_outcome *outcome; /* once decided; NULL if `status` says it all */
  int8_t status, sharing;
  uint8_t state, source, lane;
  bool has_own_timeout;
} call;

typedef enum { POOL_OPEN, POOL_DRAINING, POOL_STOPPING, POOL_STOPPED, POOL_GONE } pool_state;

struct ol_pool {
  pool_settings settings;
  door_parts door; /* `door.backend` is always set */
  void (*on_event)(const ol_event *event, void *context);
  void *context;
  char *module_name;
  hash_key secret;

  pool_state state;
  bool forced, force_is_passed_on;
  struct {
    ol_closed_fn function;
    void *context;
  } on_closed[2];

  /* loop.c */
  uv_loop_t *loop;
  struct own_loop *own_loop;
  uv_prepare_t before_wait; /* also what keeps the loop alive */
  uv_idle_t stay_awake;
  uv_timer_t wake_up;
  int open_handles;
  heap timers;
  uint64_t wake_up_due;
  uint64_t horizon; /* every outcome from before this time has been delivered */
  bool in_turn, in_batch, woken, called_back, keeps_loop_alive;

  /* tasks.c, loading.c */
  table tasks_by_name;
  task **tasks, *last_task;
  size_t task_count;
  uint64_t generation, newest_generation;
  bool loaded;
  list awaiting_load, awaiting_reload;

  /* call.c */
  table calls;
  ol_id last_id;
  list decided;
  size_t notices;
  spares spare_calls;

  /* run.c, admission.c */
  list runs, stirred;
  uint64_t live_runs, abandoned_runs, gated_runs, run_bytes;
  timer abandoned_grace;
  spares spare_runs;
  bool has_refused, has_settled;
  size_t refused_size;
  task *refused_task;

  /* sharing.c */
  table entries;
  list flights, cached;
  uint64_t cache_entries, cache_bytes;

  ol_counts counts;
  size_t most_pending;
  timer heap_trim;
};

/* Counts for the pool and for the task. */
#define COUNT(pool, task, field) ((pool)->counts.field++, (task)->counts.field++)

/* pool.c */

/* Moves a closing pool on, at the end of a turn. */
void pool_continue_closing(ol_pool *pool);
void pool_free(ol_pool *pool);

/* loop.c */

void loop_attach(ol_pool *pool);
/* Brackets the program's callbacks with the door's hooks. Call it before each. */
void loop_enter_callback(ol_pool *pool);
/* Ends each public function that changes the pool. */
void loop_update(ol_pool *pool);

/* own_loop.c */

int own_loop_create(ol_pool *pool, ol_error *error);
/* Makes the pool's descriptor readable, if anyone watches it. */
void own_loop_nudge(struct own_loop *self);
/* The pool is being freed. The loop follows once it has stopped running. */
void own_loop_release(struct own_loop *self);

/* tasks.c */

task *task_find(ol_pool *pool, const char *name);
/* Finds or adds. Returns 0, OL_ENOMEM or OL_ETOOBIG. */
int task_intern(ol_pool *pool, const char *name, task **result);
task *task_stray(const char *name);
void task_free(task *self);
/* Whether the owner knows all that admission needs. */
bool task_is_known(const ol_pool *pool, const task *self);
void task_describe_missing(const ol_pool *pool, const task *missing, char *text, size_t size);

/* call.c */

/* `task` is NULL for a notice. The call is pending from here, and must end in call_discard, or wait
 * or be decided. */
call *call_new(ol_pool *pool, task *task, const ol_request *request);
void call_discard(ol_pool *pool, call *self);
/* Sets the deadline, anew if the task's declaration has arrived since. */
void call_apply_timeout(ol_pool *pool, call *self);
void call_wait_for(call *self, engine_run *run);
/* NULL unless the call with this id still waits for its run. */
call *call_find_waiting(ol_pool *pool, ol_id id);
/* Fixes the outcome, for the next turn to deliver. It takes the call from its run, but leaves the
 * run alone. `outcome` may be NULL. */
void call_decide(ol_pool *pool, call *self, int status, kept_outcome *outcome);
/* Delivers a borrowed outcome to a call that no run knows of any more, and frees the call. */
void call_deliver(ol_pool *pool, call *self, const outcome *given);
void call_deliver_partial(ol_pool *pool, call *self, const outcome *partial);
/* True if none is left. */
bool calls_deliver_decided(ol_pool *pool, uint64_t deadline);
/* Takes a run's last call, for call_deliver. */
call *call_take_from(engine_run *run);

static inline call *first_call(const engine_run *run) {
  return CONTAINER_OF(run->calls.next, call, link);
}

/* run.c */

/* What a request's run would count towards `max_queue_bytes`. */
static inline size_t request_bytes(const ol_request *request) {
  return request->input.size + (request->key.data ? request->key.size : 0);
}

int run_new(ol_pool *pool, call *call, const ol_request *request, engine_run **result);
void run_send(ol_pool *pool, engine_run *self);
/* Takes a run out of the gate or, if it has not started, the backend. */
bool run_recall(ol_pool *pool, engine_run *self);
void run_promote(ol_pool *pool, engine_run *self, int lane);
/* The last call has gone. */
void run_abandon(ol_pool *pool, engine_run *self, uint64_t allowance);
/* Frees a loose run that no call waits for. */
void run_free(ol_pool *pool, engine_run *self);
/* Fails the calls of every run that has not started and, with `started_too`, of the others. */
void runs_fail(ol_pool *pool, const outcome *failure, bool started_too);

/* admission.c */

/* Whether the task's gate or its marked runs should be looked at. */
void admission_stir(ol_pool *pool, task *task);
void admission_resume(ol_pool *pool);
bool admission_has_room(ol_pool *pool, const task *task, size_t input_size);

/* sharing.c */

/* A cached result if `cached_too`, else a run to join, else NULL. Sets `*hash` for sharing_open. */
entry *sharing_find(ol_pool *pool, const share_key *key, bool cached_too, uint64_t *hash);
/* Lets later calls join the run. False without memory. */
bool sharing_open(ol_pool *pool, engine_run *run, const share_key *key, uint64_t hash);
/* Nothing joins the run from here on. A `result` goes into the cache under the run's key. */
void sharing_close(ol_pool *pool, engine_run *run, kept_outcome *result);
/* Forgets every entry that the owner has. */
void sharing_clear(ol_pool *pool);

/* stats.c */

void stats_record_run(ol_pool *pool, task *task, uint64_t submitted, const outcome *outcome);

#endif
