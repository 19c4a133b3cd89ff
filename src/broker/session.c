/* A session's life: its queue, its id, its heartbeat and its end. */
#include "broker/session_parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/os.h"
#include "util/error.h"

static int become_new_client(session *self, char role) {
  uint64_t number = os_now();
  int status = os_random(&number, sizeof number);
  if (self->sequence > 0) memcpy(self->former_id, self->id, sizeof self->id);
  snprintf(self->id, sizeof self->id, "%c%015" PRIx64, role, number >> 4);
  batches_clear(&self->batches);
  letters_reset(&self->letters);
  self->sequence = self->confirmed_at = 0;
  self->is_under_way = self->has_run_out = false;
  self->heartbeat_is_due = true;
  return status;
}

void session_start_over(session *self) {
  become_new_client(self, self->id[0]);
  uplink_renew(&self->link);
}

static int name_queue(session *self, const char *name, ol_error *error) {
  size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:/");
  if (size == 0 || size > LONGEST_QUEUE_NAME || name[size])
    return error_set(error, OL_EINVAL, "a queue's name is 1 to %d letters, digits or any of -_.:/",
                     LONGEST_QUEUE_NAME);
  memcpy(self->queue_name, name, size);
  snprintf(self->prefix, sizeof self->prefix, "offloop:{%s}:", self->queue_name);
  return 0;
}

int session_create(session **result, uv_loop_t *loop, const session_options *options,
                   ol_error *error) {
  const char *url = options->url ? options->url : getenv("OFFLOOP_BROKER");
  if (!url) return error_set(error, OL_EINVAL, "remote mode needs a broker, or OFFLOOP_BROKER");
  session *self = calloc(1, sizeof *self);
  if (!self) return error_from_errno(error, "connect to a broker");
  batches_init(&self->batches);
  self->lease = options->lease;
  self->heartbeat = self->lease < 10 * SECOND ? self->lease / 10 : SECOND;
  self->patience = self->lease / 3;
  self->link =
      (uplink){.script = options->script,
               .longest_wait = self->heartbeat,
               .connector = {.loop = loop, .wake = options->wake, .context = options->context}};
  int status = name_queue(self, options->queue_name ? options->queue_name : "default", error);
  if (status == 0) status = uplink_prepare(&self->link, url, error);
  if (status == 0 && become_new_client(self, options->role) != 0)
    status = error_from_errno(error, "choose an id");
  if (status)
    session_free(self);
  else
    *result = self;
  return status;
}

static void on_tick(uv_timer_t *handle) {
  session *self = handle->data;
  self->has_ticked = self->heartbeat_is_due = true;
  self->link.connector.wake(self->link.connector.context);
}

void session_start(session *self) {
  uplink_start(&self->link);
  uv_timer_init(self->link.connector.loop, &self->tick);
  uv_unref((uv_handle_t *)&self->tick);
  self->tick.data = self;
  uv_timer_start(&self->tick, on_tick, self->heartbeat / MILLISECOND,
                 self->heartbeat / MILLISECOND);
  self->open_handles = 2;
}

static void on_closed(uv_handle_t *handle) {
  session *self = handle->data;
  if (--self->open_handles == 0) free(self);
}

void session_free(session *self) {
  if (!self) return;
  batches_clear(&self->batches);
  drop_reply(self, &self->answer);
  letters_reset(&self->letters);
  uplink_free(&self->link);
  if (self->open_handles == 0) {
    free(self);
    return;
  }
  self->link.retry.data = self;
  uv_close((uv_handle_t *)&self->link.retry, on_closed);
  uv_close((uv_handle_t *)&self->tick, on_closed);
}

const char *session_id(const session *self) { return self->id; }
const char *session_queue_name(const session *self) { return self->queue_name; }
const char *session_address(const session *self) { return self->link.url.address; }
const char *session_trouble(const session *self) { return self->link.trouble.message; }
