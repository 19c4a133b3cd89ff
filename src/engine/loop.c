/* The pool on its libuv loop. All callbacks run in turns: one before the loop waits, and one
 * whenever the backend has news. A turn takes about a millisecond at most. */
#include "engine/state.h"

#define LONGEST_TURN MILLISECOND

static void on_nothing(uv_idle_t *handle) { (void)handle; }

void pool_wake(ol_pool *pool) {
  if (pool->woken || pool->state == POOL_GONE) return;
  pool->woken = true;
  if (!pool->in_turn) uv_idle_start(&pool->stay_awake, on_nothing);
}

void loop_update(ol_pool *pool) {
  if (pool->in_turn || pool->state == POOL_GONE) return;
  bool busy = pool->calls.count || pool->notices || pool->state != POOL_OPEN ||
              (pool->abandoned_runs && timer_runs(&pool->abandoned_grace));
  if (busy != pool->keeps_loop_alive) (busy ? uv_ref : uv_unref)((uv_handle_t *)&pool->before_wait);
  pool->keeps_loop_alive = busy;
  if (pool->own_loop) own_loop_nudge(pool->own_loop);
}

static void on_wake_up(uv_timer_t *handle) {
  ol_pool *pool = handle->data;
  pool->wake_up_due = NEVER;
  pool_wake(pool);
}

/* libuv's timer is only ever brought forward. Firing early costs one empty turn, which is cheaper
 * than moving it for every call that ends in time. */
static void wake_up_by(ol_pool *pool, uint64_t due) {
  if (due >= pool->wake_up_due || pool->state == POOL_GONE) return;
  pool->wake_up_due = due;
  uint64_t now = os_now();
  uv_timer_start(&pool->wake_up, on_wake_up, due > now ? (due - now - 1) / MILLISECOND + 1 : 0, 0);
}

void timer_stop(ol_pool *pool, timer *timer) {
  if (timer_runs(timer)) heap_remove(&pool->timers, &timer->node);
}

void timer_start(ol_pool *pool, timer *timer, uint64_t due,
                 void (*fire)(ol_pool *pool, struct timer *timer)) {
  timer_stop(pool, timer);
  if (due == NEVER) return;
  timer->fire = fire;
  heap_add(&pool->timers, &timer->node, due);
  wake_up_by(pool, due);
}

/* True if none is left that is due. */
static bool fire_timers(ol_pool *pool, uint64_t deadline) {
  while (pool->timers.least && pool->timers.least->key <= pool->horizon) {
    timer *due = CONTAINER_OF(pool->timers.least, timer, node);
    timer_stop(pool, due);
    due->fire(pool, due);
    if (os_now() >= deadline) return false;
  }
  return true;
}

void loop_enter_callback(ol_pool *pool) {
  if (pool->in_batch || !pool->in_turn) return;
  pool->in_batch = pool->called_back = true;
  if (pool->door.before_batch) pool->door.before_batch(pool->context);
}

static void end_batch(ol_pool *pool) {
  if (!pool->in_batch) return;
  /* Still in the batch: a worker that the door launches from here must not open another. */
  if (pool->door.after_batch) pool->door.after_batch(pool->context);
  pool->in_batch = false;
}

void pool_emit(ol_pool *pool, const ol_event *event) {
  if (!pool->on_event) return;
  loop_enter_callback(pool);
  pool->on_event(event, pool->context);
}

void pool_pass_note(ol_pool *pool, ol_worker_id worker, unsigned format, ol_bytes note) {
  if (!pool->door.on_note) return;
  loop_enter_callback(pool);
  pool->door.on_note(worker, format, note, pool->context);
}

void pool_announce_launch(ol_pool *pool, ol_worker_id worker) {
  loop_enter_callback(pool);
  if (pool->door.on_launch) pool->door.on_launch(pool, worker, pool->context);
}

static void emit_queue_events(ol_pool *pool) {
  if (!pool->has_settled) return;
  if (pool->has_refused && pool->state == POOL_OPEN &&
      (!pool->refused_task || admission_has_room(pool, pool->refused_task, pool->refused_size))) {
    pool->has_refused = false;
    pool_emit(pool, &(ol_event){.type = OL_EVENT_QUEUE_HAS_ROOM});
  }
  if (pool->calls.count > 0) return;
  pool->has_settled = false;
  pool_emit(pool, &(ol_event){.type = OL_EVENT_QUEUE_DRAINED});
}

static void run_batch(ol_pool *pool, uint64_t now, uint64_t deadline) {
  pool->woken = false;
  bool polled = pool->door.backend->poll(pool->door.backend, deadline);
  if (polled) pool->horizon = now;
  bool fired = fire_timers(pool, deadline);
  admission_resume(pool);
  bool delivered = calls_deliver_decided(pool, deadline);
  emit_queue_events(pool);
  end_batch(pool);
  if (!polled || !fired || !delivered) pool->woken = true;
}

void pool_turn(ol_pool *pool) {
  if (pool->in_turn || pool->state >= POOL_STOPPED) return;
  pool->in_turn = true;
  backend *backend = pool->door.backend;
  uint64_t now = os_now(), deadline = now + LONGEST_TURN;
  do {
    run_batch(pool, now, deadline);
    now = os_now();
  } while (now < deadline && (pool->woken || backend->linger(backend, now)));
  pool_continue_closing(pool);
  end_batch(pool);
  if (pool->timers.least) wake_up_by(pool, pool->timers.least->key);
  pool->in_turn = false;
  /* Workers ring no doorbell until on_before_wait has run, so no loop may wait before that. */
  uv_idle_start(&pool->stay_awake, on_nothing);
  loop_update(pool);
}

static void on_handle_closed(uv_handle_t *handle) {
  ol_pool *pool = handle->data;
  if (--pool->open_handles == 0) pool_free(pool);
}

/* libuv calls back in the reverse order, so the backend's handles are closed before ours. */
static void close_handles(ol_pool *pool) {
  pool->state = POOL_GONE;
  uv_close((uv_handle_t *)&pool->before_wait, on_handle_closed);
  uv_close((uv_handle_t *)&pool->stay_awake, on_handle_closed);
  uv_close((uv_handle_t *)&pool->wake_up, on_handle_closed);
  pool->door.backend->free(pool->door.backend);
}

static void on_before_wait(uv_prepare_t *handle) {
  ol_pool *pool = handle->data;
  if (pool->state == POOL_STOPPED) {
    close_handles(pool);
    return;
  }
  pool->called_back = false;
  pool_turn(pool);
  /* After a callback the loop must go round once more: the program may have something to see to,
   * as when it runs the loop with UV_RUN_ONCE. */
  if (pool->called_back || pool->woken || pool->state == POOL_STOPPED ||
      !pool->door.backend->rest(pool->door.backend))
    uv_idle_start(&pool->stay_awake, on_nothing);
  else
    uv_idle_stop(&pool->stay_awake);
}

void loop_attach(ol_pool *pool) {
  uv_prepare_init(pool->loop, &pool->before_wait);
  uv_idle_init(pool->loop, &pool->stay_awake);
  uv_timer_init(pool->loop, &pool->wake_up);
  pool->before_wait.data = pool->stay_awake.data = pool->wake_up.data = pool;
  pool->open_handles = 3;
  pool->wake_up_due = NEVER;
  uv_prepare_start(&pool->before_wait, on_before_wait);
  uv_unref((uv_handle_t *)&pool->before_wait);
  uv_unref((uv_handle_t *)&pool->stay_awake);
  uv_unref((uv_handle_t *)&pool->wake_up);
  pool_wake(pool);
}
