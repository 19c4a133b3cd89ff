/* Writes replies. */
#include "serve/http/state.h"

#include <stdio.h>

static const char *status_text(int status) {
  static const struct {
    int status;
    const char *text;
  } known[] = {{200, "200 OK"},
               {204, "204 No Content"},
               {206, "206 Partial Content"},
               {301, "301 Moved Permanently"},
               {304, "304 Not Modified"},
               {400, "400 Bad Request"},
               {401, "401 Unauthorized"},
               {403, "403 Forbidden"},
               {404, "404 Not Found"},
               {405, "405 Method Not Allowed"},
               {408, "408 Request Timeout"},
               {413, "413 Content Too Large"},
               {415, "415 Unsupported Media Type"},
               {416, "416 Range Not Satisfiable"},
               {431, "431 Request Header Fields Too Large"},
               {501, "501 Not Implemented"},
               {502, "502 Bad Gateway"},
               {503, "503 Service Unavailable"},
               {504, "504 Gateway Timeout"}};
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (known[i].status == status) return known[i].text;
  return "500 Internal Server Error";
}

/* strftime would follow the locale, which a module in this process may set. */
void http_format_date(char text[HTTP_DATE_SIZE], time_t time) {
  static const char days[][4] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  static const char months[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                   "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  struct tm parts;
  if (!gmtime_r(&time, &parts) ||
      snprintf(text, HTTP_DATE_SIZE, "%s, %02d %s %04d %02d:%02d:%02d GMT", days[parts.tm_wday],
               parts.tm_mday, months[parts.tm_mon], parts.tm_year + 1900, parts.tm_hour,
               parts.tm_min, parts.tm_sec) >= HTTP_DATE_SIZE)
    memcpy(text, "Fri, 31 Dec 9999 23:59:59 GMT", HTTP_DATE_SIZE);
}

static const char *current_date(http_server *server) {
  time_t now = time(NULL);
  if (now != server->date_time) http_format_date(server->date, server->date_time = now);
  return server->date;
}

static inline void add_header(buffer *out, const char *name, const char *value) {
  buffer_add_text(out, name);
  buffer_add_text(out, ": ");
  buffer_add_text(out, value);
  buffer_add_text(out, "\r\n");
}

void http_add_header(http_exchange *exchange, const char *name, const char *value) {
  add_header(&exchange->reply_headers, name, value);
}

/* A closing server still answers the pipelined requests that it had read. */
static bool can_keep_alive(const http_exchange *exchange) {
  const connection *owner = exchange->connection;
  if (!exchange->keep_alive || !exchange->complete) return false;
  if (exchange->open_ended && !exchange->chunked) return false;
  return !owner->server->on_closed ||
         ((owner->more_input || owner->unread.size) && !owner->last_input);
}

static void write_head(http_exchange *exchange, int status, const char *type, uint64_t length) {
  connection *owner = exchange->connection;
  bool is_old = exchange->parser.http_minor == 0;
  exchange->phase = SENDING;
  exchange->status = status;
  exchange->open_ended = length == HTTP_UNKNOWN_LENGTH;
  exchange->chunked = exchange->open_ended && !is_old;
  exchange->keep_alive = can_keep_alive(exchange);
  owner->server->traffic->replies[status / 100]++;

  buffer *out = output_batch(owner);
  if (!owner->probed) buffer_add_byte(out, 'H');
  owner->probed = false;
  buffer_add_text(out, "TTP/1.1 ");
  buffer_add_text(out, status_text(status));
  buffer_add_text(out, "\r\nDate: ");
  buffer_add(out, current_date(owner->server), HTTP_DATE_SIZE - 1);
  buffer_add_text(out, "\r\nX-Content-Type-Options: nosniff\r\n");
  if (type) add_header(out, "Content-Type", type);
  if (exchange->chunked) {
    add_header(out, "Transfer-Encoding", "chunked");
  } else if (!exchange->open_ended && status != 204 && status != 304) {
    buffer_add_text(out, "Content-Length: ");
    buffer_add_number(out, length);
    buffer_add_text(out, "\r\n");
  }
  if (!exchange->keep_alive || is_old)
    add_header(out, "Connection", exchange->keep_alive ? "keep-alive" : "close");
  if (status == 503) add_header(out, "Retry-After", "1");
  buffer_add(out, exchange->reply_headers.data, exchange->reply_headers.size);
  buffer_add_text(out, "\r\n");
  owner->broken |= exchange->reply_headers.failed;
}

static void write_piece(http_exchange *exchange, ol_bytes piece) {
  connection *owner = exchange->connection;
  if (piece.size == 0 || exchange->request.method == METHOD_HEAD) return;
  exchange->sent += piece.size;
  if (exchange->chunked) buffer_print(output_batch(owner), "%zx\r\n", piece.size);
  output_write(owner, piece);
  if (exchange->chunked) buffer_add_text(output_batch(owner), "\r\n");
}

void http_begin(http_exchange *exchange, int status, const char *type, uint64_t length) {
  write_head(exchange, status, type, length);
  server_flush_soon(exchange->connection->server);
}

bool http_send(http_exchange *exchange, ol_bytes piece) {
  connection *owner = exchange->connection;
  write_piece(exchange, piece);
  server_flush_soon(owner->server);
  return owner->unsent.size == 0 && !owner->broken;
}

size_t http_send_file(http_exchange *exchange, int fd, uint64_t offset, size_t size) {
  size_t sent = output_send_file(exchange->connection, fd, offset, size);
  exchange->sent += sent;
  return sent;
}

void http_end(http_exchange *exchange) {
  if (exchange->chunked && exchange->request.method != METHOD_HEAD)
    buffer_add_text(output_batch(exchange->connection), "0\r\n\r\n");
  exchange->phase = FINISHED;
  connection_advance(exchange->connection);
}

void http_break(http_exchange *exchange) {
  exchange->connection->broken = true;
  connection_watch(exchange->connection);
}

static void write_whole(http_exchange *exchange, int status, const char *type, ol_bytes body) {
  write_head(exchange, status, type, body.size);
  write_piece(exchange, body);
  http_end(exchange);
}

void http_error(http_exchange *exchange, int status, const char *format, ...) {
  char text[4096];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  size_t size = strlen(text);
  text[size++] = '\n';
  write_whole(exchange, status, HTTP_TEXT, (ol_bytes){text, size});
}

void http_reply(http_exchange *exchange, int status, const char *type, ol_bytes body) {
  if (server_can_buffer(exchange->connection->server, body.size, 0))
    write_whole(exchange, status, type, body);
  else
    http_error(exchange, 503, "the server holds too many large bodies; try again");
}
