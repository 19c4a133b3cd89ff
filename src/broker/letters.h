/* A client's place in its inbox, and the entries that it has fetched but not yet read. */
#ifndef BROKER_LETTERS_H
#define BROKER_LETTERS_H

#include "broker/format.h"
#include "broker/hiredis.h"
#include "broker/resp.h"

/* A zeroed one is at the start of an inbox. */
typedef struct {
  char last_fetched[TICKET_ROOM];
  char first_unfetched[TICKET_ROOM]; /* "" once the broker was told */
  size_t unconfirmed;                /* bytes that were read, and that the broker still keeps */
  reply *fetched;
  reply_view entries, fields;
  size_t next_entry, next_field;
} letters;

/* Adds the command that waits for entries. */
void letters_ask(const letters *self, const char *key, uint64_t milliseconds, resp_buffer *out);
/* Takes over that command's reply. False if it stops at an entry of an unknown format. */
bool letters_open(letters *self, const hiredis *hiredis, reply *fetched);
/* Gives the next message and its entry's time, or frees the reply and returns false. */
bool letters_next(letters *self, reply_view *field, reply_view *value, reply_view *time);
/* Adds the argument by which an exchange lets the broker delete what was fetched. Unless
 * `is_due`, it does so only if that is much. */
void letters_confirm(letters *self, bool is_due, resp_buffer *out);
void letters_reset(letters *self);

#endif
