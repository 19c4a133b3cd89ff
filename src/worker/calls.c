/* Holding a call: from the claim of its slot to its last message. */
#include "worker/state.h"

bool has_room(const worker *self) {
  return self->plain < self->settings->calls_per_worker &&
         self->sliced < self->settings->max_sliced && !self->opening;
}

static void publish_load(worker *self) {
  seat *seat = self->seat;
  atomic_store_explicit(&seat->claims, self->claims, memory_order_relaxed);
  atomic_store_explicit(&seat->releases, self->releases, memory_order_relaxed);
  atomic_store_explicit(&seat->sliced, (uint32_t)self->sliced, memory_order_relaxed);
  atomic_store_explicit(&seat->full, !has_room(self) || self->phase != WORKER_SERVING,
                        memory_order_relaxed);
}

held *held_prepare(worker *self) {
  return reserve_messages(self) ? spares_take(&self->spares, sizeof(held)) : NULL;
}

void held_adopt(worker *self, held *call, call_ref ref) {
  slot *slot = &self->memory->slots[ref.slot];
  const char *input = slot->size < INLINE_BYTES
                          ? slot->input.bytes
                          : channel_bytes(self->channel, ARENA_INPUTS, slot->input.offset,
                                          (uint64_t)slot->size + 1);
  *call = (held){.public = {.call = {.methods = &call_methods,
                                     .input = {input, slot->size},
                                     .input_format = slot->format},
                            .task = slot->task,
                            .index = ref.slot,
                            .streamed = slot->flags & CALL_STREAMED,
                            .shared = slot->flags & CALL_SHARED},
                 .worker = self,
                 .slot = slot,
                 .ref = ref,
                 .flags = slot->flags};
  list_init(&call->link);
  self->by_slot[ref.slot] = call;
  self->claims++;
  publish_load(self);
}

void held_begin(worker *self, held *call, uint64_t now) {
  call->begun = true;
  call->started = now;
  atomic_store_explicit(&call->slot->since, now, memory_order_relaxed);
  self->plain++;
  if (call->flags & CALL_OPENING)
    self->opening = true;
  else if (++self->counted_calls >= self->settings->max_tasks)
    worker_retire(self);
  publish_load(self);
}

/* The owner stops a worker for a cancelled call only while that call may be what it is running. */
void held_park(worker *self, held *call, bool parked) {
  if (call->parked == parked) return;
  call->parked = parked;
  if (!slot_move(self->memory, call->ref, self->index, parked ? SLOT_RUNNING : SLOT_PARKED,
                 self->index, parked ? SLOT_PARKED : SLOT_RUNNING))
    worker_retire(self);
}

void held_free(worker *self, held *call) {
  output_clear(self, &call->output);
  free(call->content_type);
  spares_give(&self->spares, call);
}

static void release(worker *self, held *call, message *last) {
  last->slot = call->ref.slot;
  last->generation = (uint16_t)call->ref.generation;
  uint64_t done = slot_state(call->ref.generation, self->index, SLOT_DONE);
  if (phase_of(atomic_exchange(&call->slot->state, done)) == SLOT_DOOMED) worker_retire(self);
  if (call->sliced)
    self->sliced--;
  else if (call->begun)
    self->plain--;
  if (call->begun && call->flags & CALL_OPENING) self->opening = false;
  if (self->stepping == call) self->stepping = NULL;
  self->by_slot[call->ref.slot] = NULL;
  self->releases++;
  list_remove(&call->link);
  held_free(self, call);
  publish_load(self);
  post(self, last);
  announce_work(self);
}

bool worker_admit(worker *self, held_call *call, const task_declaration *declaration) {
  held *own = held_of(call);
  if (own->flags & CALL_MARKED) {
    uint8_t *declared = &self->declared[call->task / 8], bit = (uint8_t)(1 << call->task % 8);
    if (!(*declared & bit) &&
        worker_declare(self, worker_task_name(self, call->task).data, declaration) == 0)
      *declared |= bit;
    if (declaration->flags || declaration->concurrency > 0) {
      /* It has not run, so it does not count towards retirement. */
      if (self->counted_calls-- == self->settings->max_tasks && self->phase == WORKER_RETIRING)
        self->phase = WORKER_SERVING;
      release(self, own, &(message){.type = MESSAGE_RETURN});
      return false;
    }
  }
  if (declaration->sliced && !own->sliced) {
    own->sliced = true;
    self->plain--;
    self->sliced++;
    publish_load(self);
    announce_work(self);
  }
  return true;
}

void worker_finish(worker *self, held_call *call, int status) {
  held *own = held_of(call);
  if (status == 0) status = own->failure;
  uint64_t now = os_now();
  message result = {.type = MESSAGE_RESULT,
                    .format = call->call.output_format,
                    .status = -status & 0x7f,
                    .started = own->begun ? own->started : now,
                    .finished = now};
  if (held_is_cancelled(own)) output_clear(self, &own->output);
  if (output_seal(self, &own->output, status ? NULL : own->content_type, &result) != 0)
    result.status = -OL_ENOMEM;
  self->typical_run = typical_after(self->typical_run, now - result.started);
  release(self, own, &result);
}

void worker_wake(worker *self, held_call *call) {
  held *own = held_of(call);
  if (own->phase == HELD_STEPPING) own->woken = true;
  if (own->phase != HELD_WAITING) return;
  held_park(self, own, true);
  own->phase = HELD_RUNNABLE;
  list_append(&self->seasoned, &own->link);
  announce_work(self);
}

void worker_extend_grace(worker *self, held_call *call) {
  (void)self;
  atomic_store_explicit(&held_of(call)->slot->wants_grace, 1, memory_order_relaxed);
}
