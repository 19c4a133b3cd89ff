/* A call's life. No other file changes its state.
 *
 *     NEW ---> WAITING ---> DECIDED ---> delivered and freed
 *      |        (a run)        ^
 *      +-----------------------+  (a cached result, an unknown task, a notice)
 *
 * Deciding runs no callback, so it is safe anywhere. Delivery happens only in a turn of the loop.
 */
#include <inttypes.h>
#include <stdio.h>

#include "engine/state.h"

/* A burst of this many calls leaves enough free memory to be worth giving back. */
enum { BURST = 8192 };
#define TRIM_DELAY (500 * MILLISECOND)

static int lane_of(ol_priority priority) {
  return priority == OL_HIGH ? LANE_HIGH : priority == OL_LOW ? LANE_LOW : LANE_NORMAL;
}

call *call_new(ol_pool *pool, task *task, const ol_request *request) {
  call *self = spares_take(&pool->spare_calls, sizeof *self);
  if (!self) return NULL;
  *self = (call){.task = task,
                 .on_done = request->on_done,
                 .on_partial = request->on_partial,
                 .context = request->context,
                 .submitted = os_now(),
                 .timeout = timeout_value(request->timeout, NEVER),
                 .has_own_timeout = request->timeout != 0,
                 .retries = option_value(request->retries, 1, pool->settings.retries),
                 .sharing = (int8_t)request->sharing,
                 .lane = (uint8_t)lane_of(request->priority)};
  list_init(&self->link);
  if (request->worker) self->retries = 0;
  if (request->worker || request->on_partial) self->sharing = OL_NONE;
  if (!task) {
    pool->notices++;
    return self;
  }
  task->pending++;
  table_add(&pool->calls, &self->by_id, ++pool->last_id);
  if (pool->calls.count > pool->most_pending) pool->most_pending = pool->calls.count;
  return self;
}

static void trim_heap(ol_pool *pool, timer *timer) {
  (void)timer;
  pool->most_pending = pool->calls.count;
  spares_free(&pool->spare_calls);
  spares_free(&pool->spare_runs);
  os_trim_heap();
}

static void forget(ol_pool *pool, call *self) {
  timer_stop(pool, &self->deadline);
  if (!self->task) {
    pool->notices--;
    return;
  }
  self->task->pending--;
  table_remove(&pool->calls, &self->by_id);
  if (pool->most_pending >= BURST && pool->calls.count == pool->most_pending / 8)
    timer_start(pool, &pool->heap_trim, os_now() + TRIM_DELAY, trim_heap);
}

static void free_call(ol_pool *pool, call *self) {
  kept_release(self->outcome);
  if (self->task && self->task->stray) task_free(self->task);
  spares_give(&pool->spare_calls, self);
}

void call_discard(ol_pool *pool, call *self) {
  list_remove(&self->link);
  forget(pool, self);
  free_call(pool, self);
}

void call_wait_for(call *self, engine_run *run) {
  list_remove(&self->link);
  list_append(&run->calls, &self->link);
  self->run = run;
  self->state = CALL_WAITING;
}

static void leave_run(call *self) {
  list_remove(&self->link);
  self->run = NULL;
  self->state = CALL_DECIDED;
}

call *call_take_from(engine_run *run) {
  call *self = first_call(run);
  leave_run(self);
  return self;
}

void call_decide(ol_pool *pool, call *self, int status, kept_outcome *outcome) {
  leave_run(self);
  timer_stop(pool, &self->deadline);
  self->status = (int8_t)status;
  self->outcome = kept_retain(outcome);
  list_append(&pool->decided, &self->link);
  pool_wake(pool);
}

static void give_up(ol_pool *pool, call *self, int status, uint64_t allowance) {
  engine_run *run = self->run;
  call_decide(pool, self, status, NULL);
  if (list_empty(&run->calls)) run_abandon(pool, run, allowance);
}

static void on_deadline(ol_pool *pool, timer *timer) {
  call *self = CONTAINER_OF(timer, call, deadline);
  give_up(pool, self, OL_ETIMEDOUT, self->timeout);
}

void call_apply_timeout(ol_pool *pool, call *self) {
  if (!self->has_own_timeout)
    self->timeout = timeout_value(self->task->declaration.timeout, pool->settings.timeout);
  if (self->timeout != NEVER || timer_runs(&self->deadline))
    timer_start(pool, &self->deadline, add_limits(self->submitted, self->timeout), on_deadline);
}

static ol_result result_for(const call *self, const outcome *outcome) {
  bool ran = outcome->started && self->source != OL_CACHED;
  return (ol_result){
      .status = outcome->status,
      .output = outcome->output.data ? outcome->output : (ol_bytes){"", 0},
      .message = "",
      .content_type = outcome->content_type,
      .format = outcome->format,
      .id = self->by_id.hash,
      .task = self->task ? self->task->name : "",
      .source = (ol_source)self->source,
      .worker = self->source == OL_CACHED ? 0 : outcome->worker,
      .wait_ns = ran && outcome->started > self->submitted ? outcome->started - self->submitted : 0,
      .run_ns = ran ? outcome->finished - outcome->started : 0};
}

static const char *explain(const ol_pool *pool, const call *self, const ol_result *result,
                           ol_error *room) {
  if (result->format == OL_FORMAT_TEXT && result->output.size) return result->output.data;
  if (self->task && result->status == OL_ENOTASK)
    task_describe_missing(pool, self->task, room->message, sizeof room->message);
  else if (self->task && result->status == OL_ETIMEDOUT)
    snprintf(room->message, sizeof room->message, "task \"%.400s\" timed out after %" PRIu64 " ms",
             self->task->name, self->timeout / MILLISECOND);
  else
    return ol_strerror(result->status);
  return room->message;
}

static void count_outcome(ol_pool *pool, task *task, int status) {
  if (status)
    COUNT(pool, task, failed);
  else
    COUNT(pool, task, completed);
  COUNT(pool, task, outcomes[-status]);
  pool->has_settled = true;
}

void call_deliver(ol_pool *pool, call *self, const outcome *given) {
  /* Whether a call timed out must not depend on when the owner came to look. */
  bool late =
      self->source != OL_CACHED && given->finished > add_limits(self->submitted, self->timeout);
  ol_result result = result_for(self, late ? &(outcome){.status = OL_ETIMEDOUT} : given);
  ol_error room;
  if (result.status) result.message = explain(pool, self, &result, &room);
  forget(pool, self);
  if (self->task) count_outcome(pool, self->task, result.status);
  loop_enter_callback(pool);
  if (self->on_done) self->on_done(&result, self->context);
  if (self->task && pool->on_event)
    pool_emit(pool, &(ol_event){.type = result.status ? OL_EVENT_FAILED : OL_EVENT_COMPLETED,
                                .result = &result,
                                .worker = result.worker});
  free_call(pool, self);
}

void call_deliver_partial(ol_pool *pool, call *self, const outcome *partial) {
  ol_result result = result_for(self, partial);
  loop_enter_callback(pool);
  if (self->on_partial) self->on_partial(&result, self->context);
}

bool calls_deliver_decided(ol_pool *pool, uint64_t deadline) {
  for (list *link; (link = list_shift(&pool->decided));) {
    call *self = CONTAINER_OF(link, call, link);
    call_deliver(pool, self,
                 self->outcome ? &self->outcome->outcome : &(outcome){.status = self->status});
    if (!list_empty(&pool->decided) && os_now() >= deadline) return false;
  }
  return true;
}

call *call_find_waiting(ol_pool *pool, ol_id id) {
  for (table_link *link = table_chain(&pool->calls, id); link; link = link->next) {
    call *found = CONTAINER_OF(link, call, by_id);
    if (link->hash == id) return found->state == CALL_WAITING ? found : NULL;
  }
  return NULL;
}

static int cancel(ol_pool *pool, ol_id id, bool gently) {
  call *self = call_find_waiting(pool, id);
  if (!self) return OL_ENOCALL;
  give_up(pool, self, OL_ECANCELLED, gently ? self->timeout : 0);
  loop_update(pool);
  return 0;
}

int ol_cancel(ol_pool *pool, ol_id id) { return cancel(pool, id, false); }
int ol_abandon(ol_pool *pool, ol_id id) { return cancel(pool, id, true); }

static int set_paused(ol_pool *pool, ol_id id, bool paused) {
  call *self = call_find_waiting(pool, id);
  if (!self) return OL_ENOCALL;
  run *run = public_of(self->run);
  if (!run->streamed || run->paused == paused) return 0;
  run->paused = paused;
  if (!paused && self->run->place == RUN_SENT) pool->door.backend->resume(pool->door.backend, run);
  loop_update(pool);
  return 0;
}

int ol_pause(ol_pool *pool, ol_id id) { return set_paused(pool, id, true); }
int ol_resume(ol_pool *pool, ol_id id) { return set_paused(pool, id, false); }
