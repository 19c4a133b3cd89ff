/* What the project's own doors may add to a pool beyond offloop.h: their own workers, their own
 * backend, and a few hooks that a language binding needs. Not installed. */
#ifndef ENGINE_DOOR_H
#define ENGINE_DOOR_H

#include <offloop.h>

typedef struct launcher launcher;
typedef struct backend backend;

/* Hooks get the `context` of the pool's options. */
typedef struct {
  /* Starts the workers, in place of the launcher that `mode` and `module` would choose; `module`
   * then only names the module in messages. The pool closes it, also when creation fails. */
  launcher *launcher;
  /* Carries the calls, in place of local workers. The pool closes it likewise. */
  backend *backend;

  /* Calls that one worker may hold besides sliced ones, for handlers that wait: 1. */
  int64_t calls_per_worker;
  /* Workers resolve names that the module has not declared, so those go to a worker too. */
  bool open_names;

  /* Around each group of callbacks. `after_batch` may call into the pool, and a call that it
   * submits can settle in the same turn of the loop. */
  void (*before_batch)(void *context);
  void (*after_batch)(void *context);
  /* A worker is about to start. Calls directed at it from here run before any other. It may run
   * inside pool_create_for_door and ol_submit. */
  void (*on_launch)(ol_pool *pool, ol_worker_id worker, void *context);
  /* What a worker sent with worker_send_note, in order with its replies. */
  void (*on_note)(ol_worker_id worker, unsigned format, ol_bytes note, void *context);
} door_parts;

int pool_create_for_door(ol_pool **result, struct uv_loop_s *loop, const ol_pool_options *options,
                         const door_parts *parts);

/* A worker, perhaps started just now, that would take a call directed at it at once and without
 * overtaking any queued call; or 0. */
ol_worker_id pool_free_worker(ol_pool *pool);

/* Memory in which to write the input of the next ol_submit, which then need not copy it; or NULL.
 * `size` includes a terminator. Asking again ends the loan, so ask for 0 after the submit. */
char *pool_lend_input(ol_pool *pool, size_t size);

/* How many runs are past what the workers can hold at once, which is what `max_queue` limits. */
uint64_t pool_backlog(ol_pool *pool);
/* Fails the calls of those runs, the newest first, with OL_ECLOSED. */
void pool_drop_backlog(ol_pool *pool);
/* Changes `max_queue`. Runs that are already past the new limit stay. */
void pool_limit_queue(ol_pool *pool, uint64_t runs);

#endif
