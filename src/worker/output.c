/* What a task sends: the functions behind offloop/module.h. */
#include <stdio.h>
#include <string.h>

#include "worker/state.h"

enum { LONGEST_MESSAGE = 4096, LONGEST_CONTENT_TYPE = 255 };

static char *bytes_of(output *out) { return out->block ? out->block : out->small; }

static size_t capacity_of(const output *out) {
  return out->block ? out->block_size : sizeof out->small;
}

static void free_block(worker *self, const output *out) {
  if (!out->block) return;
  arena_give(&self->arena, out->offset, out->block_size);
  self->freed_block = true;
}

void output_clear(worker *self, output *out) {
  free_block(self, out);
  out->block = NULL;
  out->size = 0;
}

/* Moves to a block of at least `capacity` bytes that begins with `keep`, which may lie in the old
 * block. */
static bool move_to_block(worker *self, output *out, size_t capacity, ol_bytes keep) {
  if (self->unread_bytes) mailbox_reclaim(&self->outbox);
  uint64_t offset;
  char *block = arena_take(&self->arena, capacity, &offset);
  if (!block) return false;
  if (keep.size) memcpy(block, keep.data, keep.size);
  free_block(self, out);
  out->block = block;
  out->offset = offset;
  out->block_size = arena_block_size(capacity);
  return true;
}

static int output_set(worker *self, output *out, const void *data, size_t size) {
  if (size > OL_MAX_PAYLOAD) return OL_ETOOBIG;
  if (size >= capacity_of(out)) {
    if (!move_to_block(self, out, size + 1, (ol_bytes){data, size})) return OL_ENOMEM;
  } else if (size && data != bytes_of(out)) {
    memmove(bytes_of(out), data, size);
  }
  out->size = size;
  return 0;
}

int output_seal(worker *self, output *out, const char *content_type, message *message) {
  size_t type_size = content_type ? strlen(content_type) : 0;
  size_t span = payload_span(out->size, type_size);
  if (span > capacity_of(out) &&
      !move_to_block(self, out, span, (ol_bytes){bytes_of(out), out->size}))
    return OL_ENOMEM;
  char *bytes = bytes_of(out);
  bytes[out->size] = '\0';
  if (type_size) memcpy(bytes + out->size + 1, content_type, type_size + 1);
  message->size = (uint32_t)out->size;
  message->type_size = (uint8_t)type_size;
  if (span <= INLINE_BYTES) {
    memcpy(message->payload.bytes, bytes, span);
  } else {
    message->payload.offset = out->offset;
    message->payload.block_size = out->block_size;
    self->unread_bytes += out->block_size;
    out->block = NULL;
  }
  output_clear(self, out);
  return 0;
}

void reclaim_output(void *context, const message *message) {
  worker *self = context;
  if (payload_span(message->size, message->type_size) <= INLINE_BYTES) return;
  arena_give(&self->arena, message->payload.offset, message->payload.block_size);
  self->unread_bytes -= message->payload.block_size;
}

int post_bytes(worker *self, message *message, ol_bytes bytes) {
  output out = {0};
  int status = reserve_messages(self) ? output_set(self, &out, bytes.data, bytes.size) : OL_ENOMEM;
  if (status == 0) status = output_seal(self, &out, NULL, message);
  if (status == 0) post(self, message);
  return status;
}

static held *held_behind(const ol_call *call) { return CONTAINER_OF(call, held, public.call); }

static void *call_reserve(ol_call *public, size_t size) {
  held *call = held_behind(public);
  output *out = &call->output;
  if (size > OL_MAX_PAYLOAD) return NULL;
  if (size >= capacity_of(out) &&
      !move_to_block(call->worker, out, size + 1, (ol_bytes){bytes_of(out), capacity_of(out)}))
    return NULL;
  return bytes_of(out);
}

static int call_fail(ol_call *public, int status, const char *format, va_list arguments) {
  held *call = held_behind(public);
  char text[LONGEST_MESSAGE] = "";
  vsnprintf(text, sizeof text, format, arguments);
  if (output_set(call->worker, &call->output, text, strlen(text)) != 0) call->output.size = 0;
  public->output_format = OL_FORMAT_TEXT;
  return call->failure = status < 0 ? status : OL_ETASK;
}

static int call_reply(ol_call *public, const void *data, size_t size) {
  held *call = held_behind(public);
  int status = output_set(call->worker, &call->output, data, size);
  if (status == OL_ETOOBIG)
    return ol_fail(public, status, "the output has %zu bytes; the limit is %zu", size,
                   OL_MAX_PAYLOAD);
  if (status) return ol_fail(public, status, "no memory for %zu bytes of output", size);
  return call->failure = 0;
}

static int call_emit(ol_call *public, const void *data, size_t size) {
  held *call = held_behind(public);
  worker *self = call->worker;
  /* A sliced task is paused between steps instead, and on the owner's loop nobody could read. */
  bool may_wait = !call->sliced && !self->settings->shares_loop;
  while (may_wait && call->unread >= STREAM_WINDOW && !held_is_cancelled(call)) {
    await_inbox(self);
    read_inbox(self);
  }
  if (held_is_cancelled(call)) return OL_ECANCELLED;
  if (!call->public.streamed) return 0;
  message partial = {.type = MESSAGE_PARTIAL,
                     .format = public->output_format,
                     .slot = call->ref.slot,
                     .generation = (uint16_t)call->ref.generation};
  if (mailbox_overflows(&self->outbox)) mailbox_flush(&self->outbox);
  int status = post_bytes(self, &partial, (ol_bytes){data, size});
  if (status == 0) call->unread += partial_cost(size);
  return status;
}

static bool call_cancelled(const ol_call *public) { return held_is_cancelled(held_behind(public)); }

static int call_set_content_type(ol_call *public, const char *type) {
  held *call = held_behind(public);
  size_t size = 0;
  while (type[size] >= ' ' && type[size] <= '~') size++;
  if (type[size] || size == 0 || size > LONGEST_CONTENT_TYPE) return OL_EINVAL;
  char *copy = strdup(type);
  if (!copy) return OL_ENOMEM;
  free(call->content_type);
  call->content_type = copy;
  return 0;
}

const struct ol_call_methods call_methods = {
    .reserve = call_reserve,
    .reply = call_reply,
    .fail = call_fail,
    .emit = call_emit,
    .cancelled = call_cancelled,
    .set_content_type = call_set_content_type,
};
