#include "broker/resp.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_ROOM = 4096, ROOM_WORTH_KEEPING = 256 << 10, MOST_DIGITS = 20 };

char *resp_extend(resp_buffer *self, size_t size) {
  if (self->failed) return NULL;
  if (!self->data || size > self->room - self->size) {
    size_t room = self->size + size + self->room / 2 + LEAST_ROOM;
    char *data = realloc(self->data, room);
    self->failed = !data;
    if (!data) return NULL;
    self->data = data;
    self->room = room;
  }
  self->size += size;
  return self->data + self->size - size;
}

void resp_add(resp_buffer *self, const void *data, size_t size) {
  char *room = size ? resp_extend(self, size) : NULL;
  if (room) memcpy(room, data, size);
}

void resp_clear(resp_buffer *self) {
  if (self->room > ROOM_WORTH_KEEPING || self->failed) resp_free(self);
  self->size = 0;
}

void resp_free(resp_buffer *self) {
  free(self->data);
  *self = (resp_buffer){0};
}

/* Writes backwards from `end`, and returns the first digit. printf shows on the path of a call. */
static char *write_digits(char *end, uint64_t number) {
  do *--end = (char)('0' + number % 10);
  while (number /= 10);
  return end;
}

static void add_line(resp_buffer *self, char kind, uint64_t number) {
  char line[1 + MOST_DIGITS + 2], *end = line + sizeof line;
  end[-2] = '\r';
  end[-1] = '\n';
  char *start = write_digits(end - 2, number);
  *--start = kind;
  resp_add(self, start, (size_t)(end - start));
}

void resp_begin(resp_buffer *self, size_t count) { add_line(self, '*', count); }

char *resp_reserve(resp_buffer *self, size_t size) {
  add_line(self, '$', size);
  char *room = resp_extend(self, size + 2);
  if (!room) return NULL;
  room[size] = '\r';
  room[size + 1] = '\n';
  return room;
}

void resp_bytes(resp_buffer *self, ol_bytes bytes) {
  char *room = resp_reserve(self, bytes.size);
  if (room && bytes.size) memcpy(room, bytes.data, bytes.size);
}

void resp_text(resp_buffer *self, const char *text) {
  resp_bytes(self, (ol_bytes){text, strlen(text)});
}

void resp_number(resp_buffer *self, uint64_t number) {
  char digits[MOST_DIGITS], *end = digits + sizeof digits, *start = write_digits(end, number);
  resp_bytes(self, (ol_bytes){start, (size_t)(end - start)});
}
