#include "broker/transport.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/os.h"
#include "util/error.h"

/* A large reply is read over several turns of the loop. */
enum { CHUNK = 64 << 10, CHUNKS_IN_A_ROW = 16 };

static void fail(transport *self, const char *cause) {
  if (cause && !self->failed) error_set(&self->cause, 0, "%s", cause);
  self->failed = true;
  uv_poll_stop(&self->poll);
}

static void on_ready(uv_poll_t *handle, int status, int events) {
  transport *self = handle->data;
  if (status < 0) {
    int code = 0;
    getsockopt(self->fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    fail(self, strerror(code ? code : ECONNRESET));
  } else {
    self->has_connected = true;
    if (events & UV_READABLE) self->is_readable = true;
    if (events & UV_WRITABLE) transport_flush(self);
  }
  self->connector->wake(self->connector->context);
}

static void watch(transport *self, int events) {
  if (events == self->events || self->failed) return;
  self->events = events;
  uv_poll_start(&self->poll, events, on_ready);
}

static void release(transport *self) {
  if (self->fd >= 0) close(self->fd);
  if (self->reader) self->connector->hiredis.reader_free(self->reader);
  tls_close(self->tls);
  resp_free(&self->out);
  resp_free(&self->wire);
}

transport *transport_open(const connector *connector, const struct addrinfo *address,
                          ol_error *error) {
  transport *self = calloc(1, sizeof *self);
  if (!self) {
    error_set(error, 0, "%s", strerror(ENOMEM));
    return NULL;
  }
  self->connector = connector;
  self->last_progress = os_now();
  self->reader = connector->hiredis.reader_create();
  self->tls = connector->tls ? tls_open(connector->tls, connector->host) : NULL;
  self->fd = os_socket(address->ai_family);
  int code = !self->reader || (connector->tls && !self->tls) ? ENOMEM : 0;
  if (!code && (self->fd < 0 || (connect(self->fd, address->ai_addr, address->ai_addrlen) != 0 &&
                                 errno != EINPROGRESS)))
    code = errno;
  if (!code) code = -uv_poll_init(connector->loop, &self->poll, self->fd);
  if (code) {
    error_set(error, 0, "%s", strerror(code));
    release(self);
    free(self);
    return NULL;
  }
  setsockopt(self->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  self->poll.data = self;
  uv_unref((uv_handle_t *)&self->poll);
  watch(self, UV_WRITABLE);
  return self;
}

static void on_closed(uv_handle_t *handle) { free(handle->data); }

void transport_close(transport *self) {
  if (!self) return;
  uv_close((uv_handle_t *)&self->poll, on_closed);
  release(self);
}

/* True once all of it is sent. */
static bool send_rest(transport *self, resp_buffer *bytes, size_t *done) {
  if (bytes->failed) fail(self, strerror(ENOMEM));
  while (*done < bytes->size && !self->failed) {
    ssize_t count = send(self->fd, bytes->data + *done, bytes->size - *done, OS_SEND_FLAGS);
    if (count < 0 && errno == EAGAIN) return false;
    if (count < 0 && errno != EINTR) fail(self, strerror(errno));
    if (count <= 0) continue;
    *done += (size_t)count;
    self->last_progress = os_now();
  }
  resp_clear(bytes);
  *done = 0;
  return !self->failed;
}

/* True once the socket has all that can be sent before more is received. */
static bool send_encrypted(transport *self) {
  if (self->out.failed) fail(self, strerror(ENOMEM));
  for (int count = 1;;) {
    tls_drain(self->tls, &self->wire);
    if (!send_rest(self, &self->wire, &self->wire_done)) return false;
    size_t rest = self->out.size - self->out_done;
    if (rest == 0) {
      resp_clear(&self->out);
      self->out_done = 0;
    }
    if (rest == 0 || count == 0) return true;
    count = tls_write(self->tls, self->out.data + self->out_done, rest < CHUNK ? (int)rest : CHUNK,
                      &self->cause);
    if (count < 0) fail(self, NULL);
    if (count < 0) return false;
    self->out_done += (size_t)count;
  }
}

void transport_flush(transport *self) {
  if (!self->has_connected || self->failed) return;
  bool is_done = self->tls ? send_encrypted(self) : send_rest(self, &self->out, &self->out_done);
  watch(self, is_done ? UV_READABLE : UV_READABLE | UV_WRITABLE);
}

static void feed(transport *self, const char *data, size_t size) {
  if (self->connector->hiredis.reader_feed(self->reader, data, size) != 0)
    fail(self, strerror(ENOMEM));
}

static void decrypt(transport *self, char *chunk, size_t size) {
  if (!tls_receive(self->tls, chunk, size)) fail(self, strerror(ENOMEM));
  int count = 0;
  while (!self->failed && (count = tls_read(self->tls, chunk, CHUNK, &self->cause)) > 0)
    feed(self, chunk, (size_t)count);
  if (count < 0) fail(self, NULL);
  /* The handshake goes on, or has ended and lets the first commands out. */
  transport_flush(self);
}

static void receive(transport *self) {
  char chunk[CHUNK];
  ssize_t size = recv(self->fd, chunk, sizeof chunk, 0);
  self->is_readable = size == sizeof chunk;
  if (size == 0) fail(self, "it closed the connection");
  if (size < 0 && errno != EAGAIN && errno != EINTR) fail(self, strerror(errno));
  if (size <= 0) return;
  self->last_progress = os_now();
  (self->tls ? decrypt(self, chunk, (size_t)size) : feed(self, chunk, (size_t)size));
}

reply *transport_next(transport *self) {
  for (int chunks = 0;; chunks++) {
    reply *result = NULL;
    if (self->connector->hiredis.reader_next(self->reader, &result) != 0)
      fail(self, "it does not speak the protocol of Redis");
    if (result || self->failed || !self->is_readable || !self->has_connected ||
        chunks == CHUNKS_IN_A_ROW)
      return result;
    receive(self);
  }
}
