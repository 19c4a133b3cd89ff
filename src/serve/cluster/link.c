#include "serve/cluster/link.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/os.h"

enum { READ_SIZE = 128 << 10, MOST_KEPT = 1 << 20 };

/* The text, with its NUL, and the payload follow. */
typedef struct {
  uint64_t id;
  uint8_t type, format;
  int16_t code;
  uint32_t text_size;
  uint64_t payload_size;
} frame_header;

struct cluster_link {
  uv_poll_t poll;
  uv_idle_t flusher;
  int fd;
  bool blocked; /* the socket is full */
  buffer input, output;
  const link_events *events;
  void *context;
};

static void on_event(uv_poll_t *poll, int status, int events);

static void shrink_if_empty(buffer *bytes) {
  if (bytes->size == 0 && bytes->capacity > MOST_KEPT) buffer_free(bytes);
}

void link_flush(cluster_link *self) {
  uv_idle_stop(&self->flusher);
  if (self->output.size == 0 && !self->output.failed) return;
  ssize_t sent = send(self->fd, self->output.data, self->output.size, OS_SEND_FLAGS);
  /* The next read then finds the end, and reports the loss. */
  if (self->output.failed || (sent < 0 && errno != EAGAIN && errno != EINTR))
    shutdown(self->fd, SHUT_RDWR);
  if (sent > 0) buffer_drop(&self->output, (size_t)sent);
  shrink_if_empty(&self->output);
  bool blocked = self->output.size > 0;
  if (blocked != self->blocked)
    uv_poll_start(&self->poll, UV_READABLE | (blocked ? UV_WRITABLE : 0), on_event);
  self->blocked = blocked;
  if (!blocked && self->events->on_drained) self->events->on_drained(self->context);
}

static void on_turn_over(uv_idle_t *flusher) { link_flush(flusher->data); }

void link_send(cluster_link *self, const frame *frame) {
  frame_header header = {frame->id,
                         frame->type,
                         frame->format,
                         frame->code,
                         frame->text ? (uint32_t)strlen(frame->text) + 1 : 0,
                         frame->payload.size};
  buffer_add(&self->output, &header, sizeof header);
  buffer_add(&self->output, frame->text, header.text_size);
  buffer_add(&self->output, frame->payload.data, frame->payload.size);
  if (!self->blocked) uv_idle_start(&self->flusher, on_turn_over);
}

size_t link_unsent(const cluster_link *self) { return self->output.size; }

static void deliver_frames(cluster_link *self) {
  for (frame_header header; self->input.size >= sizeof header;) {
    memcpy(&header, self->input.data, sizeof header);
    size_t size = sizeof header + header.text_size + header.payload_size;
    if (self->input.size < size) return;
    const char *text = self->input.data + sizeof header;
    self->events->on_frame(&(frame){header.id,
                                    header.type,
                                    header.format,
                                    header.code,
                                    header.text_size ? text : NULL,
                                    {text + header.text_size, header.payload_size}},
                           self->context);
    buffer_drop(&self->input, size);
  }
  shrink_if_empty(&self->input);
}

/* False at the end of the link. */
static bool receive(cluster_link *self) {
  char *room = buffer_room(&self->input, READ_SIZE);
  ssize_t size = room ? recv(self->fd, room, self->input.capacity - self->input.size, 0) : 0;
  if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
  self->input.size += (size_t)size;
  deliver_frames(self);
  return true;
}

static void on_flusher_closed(uv_handle_t *flusher) {
  cluster_link *self = flusher->data;
  buffer_free(&self->input);
  buffer_free(&self->output);
  free(self);
}

static void on_poll_closed(uv_handle_t *poll) {
  cluster_link *self = poll->data;
  uv_close((uv_handle_t *)&self->flusher, on_flusher_closed);
}

static void on_event(uv_poll_t *poll, int status, int events) {
  cluster_link *self = poll->data;
  if (status == 0 && (events & UV_WRITABLE)) link_flush(self);
  if (status == 0 && (!(events & UV_READABLE) || receive(self))) return;
  uv_idle_stop(&self->flusher);
  uv_close((uv_handle_t *)&self->poll, on_poll_closed);
  close(self->fd);
  self->events->on_lost(self->context);
}

cluster_link *link_open(uv_loop_t *loop, int fd, const link_events *events, void *context) {
  cluster_link *self = calloc(1, sizeof *self);
  if (!self || uv_poll_init(loop, &self->poll, fd) != 0) {
    free(self);
    close(fd);
    return NULL;
  }
  uv_idle_init(loop, &self->flusher);
  self->poll.data = self->flusher.data = self;
  self->fd = fd;
  self->events = events;
  self->context = context;
  uv_poll_start(&self->poll, UV_READABLE, on_event);
  return self;
}
