/* Growing bytes, and commands in the broker's protocol. */
#ifndef BROKER_RESP_H
#define BROKER_RESP_H

#include <offloop/module.h>

/* A zeroed one is empty. Once memory has run out, `failed` stays set and nothing more is added. */
typedef struct {
  char *data;
  size_t size, room;
  bool failed;
} resp_buffer;

/* Adds `size` bytes to fill in; NULL without memory. */
char *resp_extend(resp_buffer *self, size_t size);
void resp_add(resp_buffer *self, const void *data, size_t size);
/* Keeps the memory only if it is little. */
void resp_clear(resp_buffer *self);
void resp_free(resp_buffer *self);

/* A command is its count of arguments, then each of them. */
void resp_begin(resp_buffer *self, size_t count);
/* Adds an argument of `size` bytes to fill in; NULL without memory. */
char *resp_reserve(resp_buffer *self, size_t size);
void resp_bytes(resp_buffer *self, ol_bytes bytes);
void resp_text(resp_buffer *self, const char *text);
void resp_number(resp_buffer *self, uint64_t number);

#endif
