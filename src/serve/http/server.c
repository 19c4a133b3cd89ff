/* The server's life, and the one timer that serves all its connections. */
#include "os/os.h"
#include "serve/http/state.h"

#include <stdlib.h>
#include <unistd.h>

enum { TICK_MS = 100, SWEEP_MS = 1000, FIRST_REQUEST_GRACE_MS = 500, BURST_FACTOR = 8 };

static void expire_overdue(http_server *server, list *connections) {
  LIST_EACH (link, connections) {
    connection *each = CONTAINER_OF(link, connection, link);
    if (each->deadline < server->clock) connection_expire(each);
  }
}

static void sweep(const http_server *server) {
  if (server->options.on_sweep) server->options.on_sweep(server->options.context);
}

/* Ask once for each sweep. */
static bool burst_has_ended(http_server *server) {
  bool has_ended = BURST_FACTOR * server->ended < server->most_ended;
  if (has_ended || server->ended > server->most_ended) server->most_ended = server->ended;
  server->ended = 0;
  return has_ended;
}

static void on_tick(uv_timer_t *timer) {
  http_server *server = timer->data;
  uint64_t now = os_now(), due = server->last_tick_ns + TICK_MS * MILLISECOND;
  ol_histogram_record(&server->traffic->loop_delay, now > due ? now - due : 0);
  server->last_tick_ns = now;
  server->clock += TICK_MS;
  expire_overdue(server, &server->busy);
  /* Idle connections expire in the order of their list. */
  while (!list_empty(&server->idle)) {
    connection *oldest = CONTAINER_OF(server->idle.next, connection, link);
    if (oldest->deadline >= server->clock) break;
    connection_close(oldest);
  }
  bool is_unused = server->connections == 0;
  if (is_unused) uv_timer_stop(timer);
  bool sweeps = is_unused || server->clock % SWEEP_MS == 0;
  if (sweeps) sweep(server);
  if ((sweeps && burst_has_ended(server)) || is_unused || server->clock == server->trim_time)
    os_trim_heap();
}

void server_note_body(http_server *server, size_t size) {
  if (size >= LARGE_BODY) server->trim_time = server->clock + SWEEP_MS;
}

static void on_flush(uv_idle_t *flusher) {
  output_flush(flusher->data);
  access_log_flush(flusher->data);
  uv_idle_stop(flusher);
}

void server_flush_soon(http_server *server) { uv_idle_start(&server->flusher, on_flush); }

bool server_can_buffer(const http_server *server, size_t size, size_t own) {
  return size + own <= BATCH_SIZE || server->buffered == own ||
         server->buffered + size <= (size_t)server->options.limits.max_buffered;
}

static void on_handle_closed(uv_handle_t *handle) {
  http_server *server = handle->data;
  if (--server->open_handles > 0) return;
  access_log_flush(server);
  sweep(server);
  if (server->on_closed) server->on_closed(server->closed_context);
  buffer_free(&server->batch);
  buffer_free(&server->log);
  free(server);
}

static void close_if_done(http_server *server) {
  if (server->listener >= 0 || server->connections > 0) return;
  uv_close((uv_handle_t *)&server->accept_timer, on_handle_closed);
  uv_close((uv_handle_t *)&server->ticker, on_handle_closed);
  uv_close((uv_handle_t *)&server->flusher, on_handle_closed);
}

void server_add_connection(http_server *server, connection *added) {
  list_append(&server->busy, &added->link);
  server->traffic->connections = ++server->connections;
  if (uv_is_active((uv_handle_t *)&server->ticker)) return;
  server->last_tick_ns = os_now();
  uv_timer_start(&server->ticker, on_tick, TICK_MS, TICK_MS);
}

void server_remove_connection(http_server *server, connection *removed) {
  list_remove(&removed->link);
  server->traffic->connections = --server->connections;
  close_if_done(server);
}

http_server *http_server_start(uv_loop_t *loop, int listener, const http_options *options) {
  http_server *server = calloc(1, sizeof *server);
  if (!server || uv_poll_init(loop, &server->listener_poll, listener) != 0) {
    free(server);
    close(listener);
    return NULL;
  }
  server->loop = loop;
  server->options = *options;
  server->traffic = &options->traffic[options->server_index];
  server->listener = listener;
  list_init(&server->idle);
  list_init(&server->busy);
  parser_set_up(server);
  uv_timer_init(loop, &server->accept_timer);
  uv_timer_init(loop, &server->ticker);
  uv_idle_init(loop, &server->flusher);
  server->listener_poll.data = server->accept_timer.data = server;
  server->ticker.data = server->flusher.data = server;
  server->open_handles = 4;
  server->traffic->accepting = true;
  accept_start(server);
  return server;
}

void http_server_close(http_server *server, void (*on_closed)(void *context), void *context) {
  server->on_closed = on_closed;
  server->closed_context = context;
  server->traffic->accepting = false;
  accept_remaining(server);
  /* A request may be on its way on a new connection, or lie unread on an idle one. */
  LIST_EACH (link, &server->busy) {
    connection *each = CONTAINER_OF(link, connection, link);
    if (each->wait == WAIT_FIRST_REQUEST) each->deadline = server->clock + FIRST_REQUEST_GRACE_MS;
  }
  LIST_EACH (link, &server->idle) {
    connection_read(CONTAINER_OF(link, connection, link));
  }

  uv_timer_stop(&server->accept_timer);
  uv_close((uv_handle_t *)&server->listener_poll, on_handle_closed);
  close(server->listener);
  server->listener = -1;
  close_if_done(server);
}
