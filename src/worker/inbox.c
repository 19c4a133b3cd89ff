/* What the owner tells one worker. Nothing here runs a task, so a task may be waiting on it. */
#include "worker/state.h"

static held *find(worker *self, const message *message) {
  held *call = self->by_slot[message->slot % SLOTS];
  return call && (uint16_t)call->ref.generation == message->generation ? call : NULL;
}

/* False without memory, to try again later. */
static bool take_directed(worker *self, const message *message) {
  held *call = held_prepare(self);
  if (!call) return false;
  call_ref ref = {message->whole_generation, message->slot % SLOTS};
  if (slot_claim(self->memory, ref, self->index)) {
    held_adopt(self, call, ref);
    held_park(self, call, true);
    list_append(&self->directed, &call->link);
  } else {
    spares_give(&self->spares, call);
  }
  atomic_fetch_add(&self->seat->directed_claims, 1);
  return true;
}

static void cancel(worker *self, held *call) {
  /* A call that is in a step is checked when the step ends. */
  if (!call || call->phase == HELD_STEPPING || call->phase >= HELD_CANCELLED) return;
  call->phase = HELD_CANCELLED;
  list_remove(&call->link);
  list_append(&self->cancelled, &call->link);
}

static void credit(worker *self, held *call, size_t cost) {
  if (!call) return;
  call->unread -= cost < call->unread ? cost : call->unread;
  if (call->phase != HELD_BLOCKED || call->unread >= STREAM_WINDOW) return;
  call->phase = HELD_RUNNABLE;
  list_append(&self->seasoned, &call->link);
}

static void trim(worker *self) {
  mailbox_reclaim(&self->outbox);
  arena_trim(&self->arena);
  if (mailbox_overflows(&self->outbox) || held_count(self) > 0) return;
  mailbox_sender_free(&self->outbox);
  reserve_messages(self);
}

void read_inbox(worker *self) {
  message message;
  while (self->phase != WORKER_LEFT && mailbox_receive(&self->inbox, &message)) {
    if (message.type == MESSAGE_CALL && !take_directed(self, &message)) {
      self->inbox.position--;
      self->must_look_again = true;
      return;
    }
    if (message.type == MESSAGE_CANCEL) cancel(self, find(self, &message));
    if (message.type == MESSAGE_CREDIT) credit(self, find(self, &message), message.size);
    if (message.type == MESSAGE_TRIM) trim(self);
    if (message.type == MESSAGE_STOP) self->phase = WORKER_STOPPING;
    mailbox_consume(&self->inbox);
  }
}
