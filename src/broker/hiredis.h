/* hiredis, loaded when a broker is first used, so that nothing needs it or its headers otherwise.
 * It parses the replies. Its own sockets are not used: they block on DNS, raise SIGPIPE and, over
 * TLS, do not check the host's name. */
#ifndef BROKER_HIREDIS_H
#define BROKER_HIREDIS_H

#include <offloop.h>

typedef struct reply reply;
typedef struct reply_reader reply_reader;

typedef struct {
  void *library;
  bool has_long_replies; /* version 1.0 added fields in the middle */
  reply_reader *(*reader_create)(void);
  void (*reader_free)(reply_reader *reader);
  int (*reader_feed)(reply_reader *reader, const char *data, size_t size);
  int (*reader_next)(reply_reader *reader, reply **result);
  void (*reply_free)(reply *reply);
} hiredis;

/* Returns 0 or OL_ENOTSUP. */
int hiredis_load(hiredis *self, ol_error *error);
void hiredis_unload(hiredis *self);

/* A part of a reply. Asking for what is not there gives an empty one, so a reply of any shape can
 * be read without checks. */
typedef struct {
  const hiredis *hiredis;
  bool is_error;
  long long number;
  const char *text; /* a NUL follows */
  size_t size;
  size_t count;
  reply **items;
} reply_view;

reply_view view_of(const hiredis *hiredis, const reply *reply);
reply_view view_item(const reply_view *array, size_t index);

#endif
