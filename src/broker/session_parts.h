/* What session.c and exchanges.c share. */
#ifndef BROKER_SESSION_PARTS_H
#define BROKER_SESSION_PARTS_H

#include "broker/batches.h"
#include "broker/letters.h"
#include "broker/session.h"
#include "broker/uplink.h"

enum { LONGEST_QUEUE_NAME = 100 };

struct session {
  uplink link;
  uv_timer_t tick;
  int open_handles;
  char queue_name[LONGEST_QUEUE_NAME + 1], prefix[LONGEST_QUEUE_NAME + 16];
  uint64_t lease, heartbeat, patience;

  char id[CLIENT_SIZE + 1], former_id[CLIENT_SIZE + 1];
  uint64_t sequence; /* of the last exchange that was begun */
  batches batches;
  bool is_under_way, is_heartbeat, has_run_out;
  unsigned transmissions;
  bool has_ticked, heartbeat_is_due, is_up;
  uint64_t sent_at, confirmed_at; /* the second is when the last answered exchange was sent */
  uint64_t clock_offset;          /* added to the broker's time, it gives ours or an earlier one */
  reply *answer;
  bool answer_is_told;

  letters letters;
  uint64_t looked_at;
};

static inline void drop_reply(session *self, reply **reply) {
  if (*reply) self->link.connector.hiredis.reply_free(*reply);
  *reply = NULL;
}

#endif
