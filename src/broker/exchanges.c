/* A session's traffic: operations go out in exchanges, and answers and letters come back as events.
 */
#include "broker/session_parts.h"

#include <stdlib.h>
#include <string.h>

#include "os/os.h"

/* Operations */

void session_operation(session *self, const char *name) {
  batches_begin_operation(&self->batches);
  session_text(self, name);
}

static resp_buffer *next_argument(session *self) { return batches_next_argument(&self->batches); }

void session_bytes(session *self, ol_bytes bytes) { resp_bytes(next_argument(self), bytes); }
void session_text(session *self, const char *text) { resp_text(next_argument(self), text); }
void session_number(session *self, uint64_t number) { resp_number(next_argument(self), number); }
char *session_reserve(session *self, size_t size) {
  return resp_reserve(next_argument(self), size);
}

/* Exchanges */

static void transmit(session *self) {
  resp_buffer *out = &self->link.lines[EXCHANGES].transport->out;
  bool removes = self->sequence == 1 && self->former_id[0];
  resp_begin(out, 9 + 2 * removes + self->batches.current.arguments);
  const char *const start[] = {"EVALSHA", self->link.digest, "1", self->prefix, self->id};
  for (size_t i = 0; i < sizeof start / sizeof start[0]; i++) resp_text(out, start[i]);
  resp_number(out, self->sequence);
  letters_confirm(&self->letters, self->is_heartbeat, out);
  resp_number(out, self->lease / MILLISECOND);
  resp_number(out, self->is_heartbeat ? self->heartbeat / MILLISECOND : 0);
  if (removes) {
    resp_text(out, "remove");
    resp_text(out, self->former_id);
  }
  resp_add(out, self->batches.current.bytes.data, self->batches.current.bytes.size);
  self->transmissions++;
  uplink_send(&self->link, EXCHANGES);
  self->sent_at = self->link.lines[EXCHANGES].waiting_since;
}

void session_send(session *self) {
  batches_advance(&self->batches);
  self->sequence++;
  self->is_under_way = true;
  self->is_heartbeat = self->heartbeat_is_due;
  self->heartbeat_is_due = false;
  self->transmissions = 0;
  self->has_run_out = self->batches.current.bytes.failed;
  if (!self->has_run_out) transmit(self);
}

static session_event forgotten(session *self) {
  session_event event = {.type = SESSION_FORGOTTEN,
                         .was_sent_once = self->transmissions == 1 && !self->has_run_out};
  session_start_over(self);
  return event;
}

static uint64_t broker_time(const reply_view *microseconds) {
  return strtoull(microseconds->text, NULL, 10) * MICROSECOND;
}

static session_event tell_answer(session *self) {
  reply_view whole = view_of(&self->link.connector.hiredis, self->answer);
  self->link.failures = 0;
  if (!self->is_up) {
    self->is_up = true;
    return (session_event){.type = SESSION_UP};
  }
  self->answer_is_told = true;
  if (view_item(&whole, 0).number != 1) return forgotten(self);
  reply_view time = view_item(&whole, 1);
  self->clock_offset = self->sent_at - broker_time(&time);
  self->confirmed_at = self->sent_at;
  self->is_under_way = false;
  resp_clear(&self->batches.current.bytes);
  return (session_event){
      .type = SESSION_ANSWER, .tickets = view_item(&whole, 2), .answer = view_item(&whole, 3)};
}

/* The inbox */

void session_listen(session *self) {
  const line *line = &self->link.lines[INBOX];
  if (self->letters.fetched || !uplink_is_ready(&self->link) || line->waiting_since) return;
  char key[sizeof self->prefix + sizeof "inbox:" + CLIENT_SIZE];
  stpcpy(stpcpy(stpcpy(key, self->prefix), "inbox:"), self->id);
  letters_ask(&self->letters, key, self->patience / MILLISECOND, &line->transport->out);
  uplink_send(&self->link, INBOX);
}

static void fetch_letters(session *self) {
  reply *fetched = uplink_next(&self->link, INBOX);
  if (self->letters.fetched) /* then nothing was asked for */
    drop_reply(self, &fetched);
  else if (fetched && !letters_open(&self->letters, &self->link.connector.hiredis, fetched))
    uplink_fail(&self->link, true, "holds a message in a format that this offloop does not know");
}

static bool next_message(session *self, session_event *event) {
  reply_view time;
  if (!letters_next(&self->letters, &event->field, &event->value, &time)) return false;
  event->type = SESSION_MESSAGE;
  event->posted = broker_time(&time) + self->clock_offset;
  return true;
}

/* Events */

/* After the loop was busy, its timers come before its sockets. What has arrived meanwhile must be
 * seen before anything times out. */
static void look_if_late(session *self) {
  uint64_t now = os_now();
  for (int which = 0; which < LINES && now - self->looked_at > MILLISECOND; which++) {
    transport *transport = self->link.lines[which].transport;
    if (transport) transport->is_readable = true;
    if (transport && now - self->looked_at > self->patience) transport->last_progress = now;
  }
  self->looked_at = now;
}

static void use_link(session *self) {
  uplink *link = &self->link;
  look_if_late(self);
  self->answer = uplink_next(link, EXCHANGES);
  self->answer_is_told = false;
  fetch_letters(self);
  if (self->has_ticked) {
    self->has_ticked = false;
    uplink_check(link, EXCHANGES, self->patience);
    uplink_check(link, INBOX, uplink_is_ready(link) ? self->lease : self->patience);
  }
  if (!uplink_is_ready(link)) return;
  if (self->is_under_way && !self->answer && !link->lines[EXCHANGES].waiting_since) transmit(self);
}

session_event session_next(session *self, bool answers_first) {
  session_event event = {.type = SESSION_QUIET};
  if (self->answer && !self->answer_is_told) return tell_answer(self);
  drop_reply(self, &self->answer);
  if (self->has_run_out) return forgotten(self);
  bool wants_mail = !answers_first || !self->is_under_way;
  if (wants_mail && next_message(self, &event)) return event;
  use_link(self);
  if (self->answer) return tell_answer(self);
  if (self->link.has_failed) {
    self->link.has_failed = self->is_up = false;
    self->heartbeat_is_due = true;
    return (session_event){.type = SESSION_DOWN, .is_refusal = self->link.is_refusal};
  }
  if (wants_mail) next_message(self, &event);
  return event;
}

session_state session_look(const session *self) {
  return (session_state){.can_send = !self->is_under_way && uplink_is_ready(&self->link),
                         .is_up = self->is_up,
                         .is_new = self->sequence == 0,
                         .heartbeat_is_due = self->heartbeat_is_due,
                         .has_operations = batches_have_operations(&self->batches),
                         .is_full = batches_are_full(&self->batches)};
}

bool session_is_fresh(const session *self) {
  return self->is_up && self->confirmed_at && os_now() - self->confirmed_at < self->lease / 2;
}
