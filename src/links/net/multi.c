#include "links/net/multi.h"

#include "links/base/text.h"
#include "links/net/delay.h"

#include <stdlib.h>

static void act(multi *self, curl_socket_t socket, int events) {
  int count;
  curl_multi_socket_action(self->curl, socket, events, &count);
  for (CURLMsg *message; (message = curl_multi_info_read(self->curl, &count));) {
    CURL *easy = message->easy_handle;
    CURLcode code = message->data.result;
    char *transfer;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &transfer);
    curl_multi_remove_handle(self->curl, easy);
    self->on_done(transfer, code);
  }
}

static void on_poll(uv_poll_t *poll, int status, int events) {
  int socket = -1;
  uv_fileno((uv_handle_t *)poll, &socket);
  /* After an error libuv stops polling. libcurl learns the cause by using the socket. */
  if (status < 0) events = UV_READABLE | UV_WRITABLE;
  act(poll->data, socket,
      (events & UV_READABLE ? CURL_CSELECT_IN : 0) | (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *easy, curl_socket_t socket, int what, void *context, void *watcher) {
  (void)easy;
  multi *self = context;
  uv_poll_t *poll = watcher;
  if (what == CURL_POLL_REMOVE) {
    if (poll) uv_close((uv_handle_t *)poll, free_handle);
    return 0;
  }
  if (!poll) {
    poll = allocate(sizeof *poll);
    if (uv_poll_init_socket(self->timer.loop, poll, socket) != 0) {
      free(poll);
      return 0; /* the transfer times out; -1 would end all the others too */
    }
    poll->data = self;
    curl_multi_assign(self->curl, socket, poll);
  }
  uv_poll_start(poll,
                (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0),
                on_poll);
  return 0;
}

static void on_timer(uv_timer_t *timer) { act(timer->data, CURL_SOCKET_TIMEOUT, 0); }

static int set_timer(CURLM *curl, long milliseconds, void *context) {
  (void)curl;
  multi *self = context;
  if (milliseconds < 0) return uv_timer_stop(&self->timer);
  return uv_timer_start(&self->timer, on_timer, (uint64_t)milliseconds, 0);
}

void multi_init(multi *self, uv_loop_t *loop, long kept_connections, multi_done_fn on_done) {
  *self = (multi){.kept_connections = kept_connections, .on_done = on_done};
  uv_timer_init(loop, &self->timer);
  self->timer.data = self;
}

/* This sets up TLS too, which takes longer than checking a few files does. */
static void start_curl(multi *self) {
  if (!(self->curl = curl_multi_init())) out_of_memory();
  curl_multi_setopt(self->curl, CURLMOPT_SOCKETFUNCTION, watch_socket);
  curl_multi_setopt(self->curl, CURLMOPT_SOCKETDATA, self);
  curl_multi_setopt(self->curl, CURLMOPT_TIMERFUNCTION, set_timer);
  curl_multi_setopt(self->curl, CURLMOPT_TIMERDATA, self);
  curl_multi_setopt(self->curl, CURLMOPT_MAXCONNECTS, self->kept_connections);
}

void multi_add(multi *self, CURL *easy) {
  if (!self->curl) start_curl(self);
  if (curl_multi_add_handle(self->curl, easy) != CURLM_OK) out_of_memory();
}
