/* A run's life: made for one call, perhaps joined by others, sent to the backend, and ended. */
#include <string.h>

#include "engine/state.h"

#define USUAL_GRACE (100 * MILLISECOND)

int run_new(ol_pool *pool, call *call, const ol_request *request, engine_run **result) {
  backend *backend = pool->door.backend;
  engine_run *self = spares_take(&pool->spare_runs, RUN_OFFSET + sizeof(run) + backend->run_size);
  if (!self) return OL_ENOMEM;
  *self = (engine_run){.task = call->task, .bytes = request_bytes(request)};
  run *public = public_of(self);
  *public = (run){.task = call->task->name,
                  .task_number = call->task->number,
                  .submitted = call->submitted,
                  .worker = request->worker,
                  .format = (uint8_t)request->format,
                  .lane = call->lane,
                  .streamed = request->on_partial};
  memset(public->own, 0, backend->run_size);
  int status = backend->keep_input(backend, public, request->input);
  if (status) {
    spares_give(&pool->spare_runs, self);
    return status;
  }
  list_init(&public->link);
  list_init(&self->in_marked);
  list_init(&self->calls);
  list_append(&pool->runs, &self->in_pool);
  pool->live_runs++;
  pool->run_bytes += self->bytes;
  call_wait_for(call, self);
  *result = self;
  return 0;
}

void run_send(ol_pool *pool, engine_run *self) {
  self->place = RUN_SENT;
  public_of(self)->shared = self->entry || self->calls.next != self->calls.previous;
  if (!public_of(self)->worker) self->task->active++;
  pool->door.backend->send(pool->door.backend, public_of(self));
}

/* The backend no longer has it. */
static void take_back(ol_pool *pool, engine_run *self) {
  self->place = RUN_LOOSE;
  if (public_of(self)->worker) return;
  self->task->active--;
  if (self->task->declaration.concurrency > 0) admission_stir(pool, self->task);
}

bool run_recall(ol_pool *pool, engine_run *self) {
  if (self->place == RUN_GATED) {
    list_remove(&public_of(self)->link);
    pool->gated_runs--;
    self->place = RUN_LOOSE;
  } else if (self->place == RUN_SENT &&
             pool->door.backend->recall(pool->door.backend, public_of(self))) {
    take_back(pool, self);
  }
  return self->place == RUN_LOOSE;
}

void run_promote(ol_pool *pool, engine_run *self, int lane) {
  run *public = public_of(self);
  if (lane >= public->lane) return;
  public->lane = (uint8_t)lane;
  if (self->place == RUN_SENT) pool->door.backend->promote(pool->door.backend, public);
  if (self->place != RUN_GATED) return;
  list_remove(&public->link);
  list_append(&self->task->gate.lists[lane], &public->link);
}

/* Admission is done with it. */
static void withdraw(ol_pool *pool, engine_run *self) {
  if (self->entry) sharing_close(pool, self, NULL);
  if (list_empty(&self->in_marked)) return;
  list_remove(&self->in_marked);
  if (task_is_known(pool, self->task)) admission_stir(pool, self->task);
}

static void end(ol_pool *pool, engine_run *self) {
  withdraw(pool, self);
  list_remove(&self->in_pool);
  pool->run_bytes -= self->bytes;
  pool->door.backend->drop_input(pool->door.backend, public_of(self));
  kept_release(self->key);
  spares_give(&pool->spare_runs, self);
}

void run_free(ol_pool *pool, engine_run *self) {
  pool->live_runs--;
  end(pool, self);
}

static void on_grace_over(ol_pool *pool, timer *timer) { (void)pool, (void)timer; }

void run_abandon(ol_pool *pool, engine_run *self, uint64_t allowance) {
  if (run_recall(pool, self)) {
    run_free(pool, self);
    return;
  }
  withdraw(pool, self);
  pool->live_runs--;
  pool->abandoned_runs++;
  pool->door.backend->abandon(pool->door.backend, public_of(self), allowance);
  /* The loop stays alive long enough for the task's clean-up, or for its worker to be stopped. */
  uint64_t grace = pool->settings.grace == NEVER ? USUAL_GRACE : pool->settings.grace;
  timer_start(pool, &pool->abandoned_grace, os_now() + grace, on_grace_over);
}

/* Takes a run back from the backend. False if it was abandoned, and is now freed. */
static bool receive(ol_pool *pool, engine_run *self) {
  take_back(pool, self);
  if (!list_empty(&self->calls)) return true;
  pool->abandoned_runs--;
  end(pool, self);
  return false;
}

static void decide_calls(ol_pool *pool, engine_run *self, int status, kept_outcome *outcome) {
  LIST_EACH (link, &self->calls) call_decide(pool, CONTAINER_OF(link, call, link), status, outcome);
}

void run_finished(ol_pool *pool, run *run, const outcome *outcome) {
  engine_run *self = engine_of(run);
  if (outcome->finished > pool->horizon) pool->horizon = outcome->finished;
  stats_record_run(pool, self->task, run->submitted, outcome);
  if (!receive(pool, self)) return;

  bool stores = self->entry && self->stores && outcome->status == 0 &&
                outcome->output.size < pool->settings.cache_size;
  bool alone = self->calls.next == self->calls.previous;
  kept_outcome *kept = stores || !alone ? outcome_keep(outcome) : NULL;
  if (stores) sharing_close(pool, self, kept);
  call *only = alone ? call_take_from(self) : NULL;
  decide_calls(pool, self, kept ? outcome->status : OL_ENOMEM, kept);
  kept_release(kept);
  run_free(pool, self);
  /* The next run of a limited task should not wait for the callback. */
  if (!list_empty(&pool->stirred)) admission_resume(pool);
  if (only) call_deliver(pool, only, outcome);
}

void run_emitted(ol_pool *pool, run *run, const outcome *partial) {
  engine_run *self = engine_of(run);
  self->has_emitted = true;
  if (!list_empty(&self->calls)) call_deliver_partial(pool, first_call(self), partial);
}

void run_lost(ol_pool *pool, run *run, const outcome *failure) {
  engine_run *self = engine_of(run);
  if (!receive(pool, self)) return;
  /* Running a stream again would repeat what its reader has already had. */
  bool may_retry = failure->status == OL_EWORKERDIED && !self->has_emitted;
  kept_outcome *kept = outcome_keep(failure);
  LIST_EACH (link, &self->calls) {
    call *waiter = CONTAINER_OF(link, call, link);
    if (may_retry && waiter->retries > 0)
      waiter->retries--;
    else
      call_decide(pool, waiter, failure->status, kept);
  }
  kept_release(kept);
  if (list_empty(&self->calls)) {
    run_free(pool, self);
    return;
  }
  COUNT(pool, self->task, retried);
  if (!list_empty(&self->in_marked)) admission_stir(pool, self->task);
  run_send(pool, self);
}

void run_returned(ol_pool *pool, run *run) {
  engine_run *self = engine_of(run);
  if (!receive(pool, self)) return;
  if (list_empty(&self->in_marked)) list_append(&self->task->marked, &self->in_marked);
  admission_stir(pool, self->task);
}

void runs_fail(ol_pool *pool, const outcome *failure, bool started_too) {
  /* All are recalled first, or a worker that is told to stop would take the next. */
  LIST_EACH (link, &pool->runs) {
    engine_run *self = CONTAINER_OF(link, engine_run, in_pool);
    if (!list_empty(&self->calls)) run_recall(pool, self);
  }
  kept_outcome *kept = outcome_keep(failure);
  LIST_EACH (link, &pool->runs) {
    engine_run *self = CONTAINER_OF(link, engine_run, in_pool);
    if (list_empty(&self->calls) || (self->place != RUN_LOOSE && !started_too)) continue;
    decide_calls(pool, self, failure->status, kept);
    run_abandon(pool, self, 0);
  }
  kept_release(kept);
}

void pool_drop_backlog(ol_pool *pool) {
  if (pool->live_runs == 0) return;
  outcome closed = outcome_failure(OL_ECLOSED, "the pool is closing");
  kept_outcome *kept = outcome_keep(&closed);
  uint64_t capacity = pool->door.backend->capacity(pool->door.backend, true);
  for (list *link = pool->runs.previous, *earlier; link != &pool->runs; link = earlier) {
    earlier = link->previous;
    engine_run *self = CONTAINER_OF(link, engine_run, in_pool);
    bool has_place = self->place != RUN_GATED && pool->live_runs - pool->gated_runs <= capacity;
    if (has_place || public_of(self)->worker || list_empty(&self->calls) || !run_recall(pool, self))
      continue;
    decide_calls(pool, self, OL_ECLOSED, kept);
    run_free(pool, self);
  }
  kept_release(kept);
  loop_update(pool);
}
