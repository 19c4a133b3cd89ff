/* One turn of a worker: which call to take, and which to give the next slice.
 * New calls come first for half of the budget, so a short call does not wait for long ones; sliced
 * calls get the rest, so a flood of short ones does not starve them. */
#include "channel/presence.h"
#include "worker/state.h"

#define MOST_UNREAD_BYTES ((size_t)256 << 20)
/* How long a busy worker leaves a call to one that holds none, before it takes the call itself. */
#define PATIENCE_WITH_IDLE (50 * MILLISECOND)
#define PATIENCE_WITH_STARTING SECOND

static void tell_cancelled(worker *self, held *call) {
  held_park(self, call, false);
  call->phase = HELD_TOLD;
  if (call->begun)
    self->runtime->cancel(self->context, &call->public);
  else
    worker_finish(self, &call->public, OL_ECANCELLED);
}

/* Steps a call until `deadline`, at least once, and then puts it where it has to wait. */
static void run_steps(worker *self, held *call, uint64_t deadline, list *runnable) {
  held_park(self, call, false);
  call->phase = HELD_STEPPING;
  self->stepping = call;
  bool again;
  do {
    call->woken = false;
    step_result result = self->runtime->step(self->context, &call->public);
    if (!self->stepping) return;
    again = result == STEP_AGAIN || call->woken;
  } while (again && call->unread < STREAM_WINDOW && !held_is_cancelled(call) &&
           os_now() < deadline);
  self->stepping = NULL;
  if (held_is_cancelled(call)) {
    tell_cancelled(self, call);
  } else if (!again) {
    call->phase = HELD_WAITING;
  } else {
    held_park(self, call, true);
    call->phase = call->unread < STREAM_WINDOW ? HELD_RUNNABLE : HELD_BLOCKED;
    if (call->phase == HELD_RUNNABLE) list_append(runnable, &call->link);
  }
}

static bool has_runnable(const worker *self) {
  return !list_empty(&self->fresh) || !list_empty(&self->seasoned);
}

static void run_slice(worker *self, uint64_t deadline) {
  self->fresh_was_last =
      !list_empty(&self->fresh) && (!self->fresh_was_last || list_empty(&self->seasoned));
  list *link = list_shift(self->fresh_was_last ? &self->fresh : &self->seasoned);
  held *call = CONTAINER_OF(link, held, link);
  if (held_is_cancelled(call))
    tell_cancelled(self, call);
  else if (call->unread >= STREAM_WINDOW)
    call->phase = HELD_BLOCKED;
  else
    run_steps(self, call, deadline, &self->seasoned);
}

static void start(worker *self, held *call, uint64_t now) {
  uint64_t submitted = atomic_load_explicit(&call->slot->since, memory_order_relaxed);
  spinner_end(&self->spinner, submitted);
  self->has_dozed = false;
  if (held_is_cancelled(call)) {
    tell_cancelled(self, call);
  } else if (!call->public.call.input.data) {
    worker_finish(self, &call->public, OL_ENOMEM);
  } else {
    held_begin(self, call, now > submitted ? now : submitted);
    run_steps(self, call, 0, &self->fresh);
  }
}

/* Whether a worker that holds calls should leave the front call to a better-placed one. */
static bool should_defer(const worker *self, call_ref front, uint64_t now) {
  uint64_t patience = 0;
  for (unsigned i = 0; i < self->settings->seats; i++) {
    if (i == self->index || !presence_has(self->channel, SET_PRESENT, i)) continue;
    const seat *other = &self->memory->seats[i];
    if (atomic_load_explicit(&other->full, memory_order_relaxed)) continue;
    uint64_t holds = atomic_load_explicit(&other->claims, memory_order_relaxed) -
                     atomic_load_explicit(&other->releases, memory_order_relaxed);
    bool ready = atomic_load_explicit(&other->ready, memory_order_relaxed);
    uint64_t wait = !ready                 ? PATIENCE_WITH_STARTING
                    : holds == 0           ? PATIENCE_WITH_IDLE
                    : holds < self->sliced ? 2 * self->settings->slice
                                           : 0;
    if (wait > patience) patience = wait;
  }
  const slot *slot = &self->memory->slots[front.slot];
  return patience && atomic_load(&slot->state) == slot_state(front.generation, 0, SLOT_QUEUED) &&
         now < atomic_load_explicit(&slot->since, memory_order_relaxed) + patience;
}

bool may_claim(const worker *self) {
  return self->phase == WORKER_SERVING && has_room(self) && list_empty(&self->directed) &&
         atomic_load(&self->memory->generation) == self->seat->generation;
}

/* Results that the owner has not read are bounded, in number and in bytes. */
static bool is_choked(worker *self) {
  if (self->unread_bytes > MOST_UNREAD_BYTES) mailbox_reclaim(&self->outbox);
  return self->unread_bytes > MOST_UNREAD_BYTES || mailbox_overflows(&self->outbox);
}

/* False if there is nothing to start now. */
static bool start_next(worker *self, uint64_t now) {
  if (self->loaded && has_room(self) && !list_empty(&self->directed)) {
    start(self, CONTAINER_OF(list_shift(&self->directed), held, link), now);
    return true;
  }
  /* The checks follow the peek, so they see all that the owner did before it queued the call. */
  queue_front front;
  while (queue_peek(self->memory, &front) && may_claim(self) && !self->must_look_again) {
    if (mailbox_has_message(&self->inbox)) return true;
    bool later = is_choked(self) || (held_count(self) > 0 && should_defer(self, front.call, now));
    held *call = later ? NULL : held_prepare(self);
    if (!call) {
      self->must_look_again = true;
    } else if (queue_claim(self->memory, &front, self->index)) {
      held_adopt(self, call, front.call);
      start(self, call, now);
      return true;
    } else {
      spares_give(&self->spares, call);
    }
  }
  return false;
}

static void say_farewells(worker *self) {
  if (held_count(self) > 0 || !self->loaded) return;
  if (self->phase == WORKER_RETIRING) {
    self->phase = WORKER_RETIRED;
    post(self, &(message){.type = MESSAGE_RETIRED});
  } else if (self->phase == WORKER_STOPPING) {
    self->phase = WORKER_LEFT;
    post(self, &(message){.type = MESSAGE_LEFT});
  }
}

static turn_result take_turn(worker *self) {
  uint64_t now = os_now(), deadline = now + self->settings->slice;
  uint64_t slices_from = self->slice_is_owed ? now : now + self->settings->slice / 2;
  turn_result result = TURN_AGAIN;
  bool sliced = false;
  for (; now < deadline; now = os_now()) {
    self->must_look_again = false;
    if (mailbox_overflows(&self->outbox)) {
      mailbox_flush(&self->outbox);
      presence_notify_owner(self->channel);
    }
    if (self->phase == WORKER_LEFT && !mailbox_overflows(&self->outbox)) return TURN_DONE;
    read_inbox(self);
    if (!list_empty(&self->cancelled)) {
      tell_cancelled(self, CONTAINER_OF(list_shift(&self->cancelled), held, link));
    } else if ((now < slices_from || !has_runnable(self)) && start_next(self, now)) {
      continue;
    } else if (has_runnable(self)) {
      run_slice(self, deadline);
      sliced = true;
    } else {
      say_farewells(self);
      if (!rest(self, now, &result)) break;
    }
  }
  self->slice_is_owed = !sliced && has_runnable(self);
  return result;
}

turn_result worker_turn(worker *self) {
  end_rest(self);
  self->in_turn = true;
  turn_result result = take_turn(self);
  self->in_turn = false;
  return result;
}
