/* Requests through the real HTTP layer, guards, input decoding and static files, over a socket in
 * the target's own folder. Only the pool is a stand-in: its task `echo` records its input. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "fuzz.h"
#include "serve/site/site.h"
#include "serve/text/escape.h"

#define PRIVATE_TEXT "what no client may read"
#define TOKEN "s3cr3t"

typedef struct {
  buffer calls; /* for each, its format, size and input */
  buffer output;
} transcript;

static const struct sockaddr_un address = {AF_UNIX, "socket"};
static site_config config;
static http_traffic traffic;
static transcript *current;

static bool has_task(service *self, const char *name) {
  (void)self;
  return strcmp(name, "echo") == 0;
}

static void list_tasks(service *self, buffer *names) {
  (void)self;
  buffer_add(names, "echo", sizeof "echo");
}

static void add_call(buffer *calls, unsigned format, ol_bytes input) {
  buffer_print(calls, "%u %zu ", format, input.size);
  buffer_add(calls, input.data, input.size);
}

static int submit(service *self, const ol_request *request, ol_id *id) {
  (void)self;
  *id = 1;
  if (config.is_script && request->format != OL_FORMAT_BYTES)
    CHECK(is_well_formed_utf8(request->input.data, request->input.size));
  CHECK_LE(request->input.size, 12 * config.limits.max_body);
  add_call(&current->calls, request->format, request->input);
  ol_result result = {.output = request->input, .format = request->format, .message = ""};
  if (request->on_partial) request->on_partial(&result, request->context);
  request->on_done(&result, request->context);
  return 0;
}

static void control(service *self, ol_id id, call_control what) {
  (void)self, (void)id, (void)what;
}

static void report(service *self, report_kind kind, ol_result_fn on_done, void *context) {
  (void)self, (void)kind;
  on_done(&(ol_result){.message = ""}, context);
}

static void make_files(void) {
  CHECK(mkdir("public", 0700) == 0 && mkdir("public/folder", 0700) == 0);
  write_file("public/a.txt", (fuzz_input)SEED("0123456789"));
  write_file("public/folder/index.html", (fuzz_input)SEED("<p>"));
  write_file("public/.hidden", (fuzz_input)SEED(PRIVATE_TEXT));
  write_file("public-not", (fuzz_input)SEED(PRIVATE_TEXT));
  CHECK(symlink("../public-not", "public/out") == 0 && symlink(".hidden", "public/in") == 0);
}

/* One server takes all the inputs of a run. */
static void start_server(void) {
  static service pool = {has_task, list_tasks, submit, control, report};
  static site served = {.config = &config, .service = &pool};
  static const char *origins[] = {"https://friend.test"};
  if (served.server) return;
  enter_scratch_folder();
  make_files();
  config = (site_config){.limits = {.max_header = 1024,
                                    .max_body = 4096,
                                    .max_buffered = 1 << 20,
                                    .max_connections = 8},
                         .input_header = "x-input",
                         .static_folder = realpath("public", NULL),
                         .cors_origins = {origins, 1}};
  int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  CHECK_OK(bind(listener, (const struct sockaddr *)&address, sizeof address));
  CHECK_OK(listen(listener, 8));
  CHECK(site_start(&served, uv_default_loop(), listener, &traffic, 0, 1));
  served.on_loopback = true;
}

/* Lets the server take a turn. False once it has said all. */
static bool receive(int client, uv_run_mode mode) {
  uv_run(uv_default_loop(), mode);
  for (;;) {
    char bytes[16384];
    ssize_t size = recv(client, bytes, sizeof bytes, 0);
    if (size <= 0) return size < 0 && errno == EAGAIN;
    buffer_add(&current->output, bytes, (size_t)size);
  }
}

static transcript converse(fuzz_input request, size_t piece) {
  transcript result = {0};
  current = &result;
  start_server();
  int client = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  CHECK_OK(connect(client, (const struct sockaddr *)&address, sizeof address));
  while (traffic.connections == 0) uv_run(uv_default_loop(), UV_RUN_ONCE);
  for (size_t at = 0; at < request.size; at += piece) {
    send(client, request.data + at, request.size - at < piece ? request.size - at : piece,
         MSG_NOSIGNAL);
    receive(client, UV_RUN_NOWAIT);
  }
  shutdown(client, SHUT_WR);
  while (traffic.connections > 0) receive(client, UV_RUN_ONCE);
  receive(client, UV_RUN_NOWAIT);
  close(client);
  current = NULL;
  return result;
}

static void forget(transcript *self) {
  buffer_free(&self->calls);
  buffer_free(&self->output);
}

static bool holds(const char *data, size_t size, const char *part) {
  for (size_t at = 0, length = strlen(part); at + length <= size; at++)
    if (strncasecmp(data + at, part, length) == 0) return true;
  return false;
}

static bool was_refused(transcript *self) {
  return holds(self->output.data, self->output.size, "HTTP/1.1 4");
}

/* Nothing that a client sent may end a line of the reply's head, or begin one. */
static void check_first_head(buffer *output) {
  const char *at = buffer_text(output);
  if (output->size <= 1) return;
  CHECK(strncmp(at, "HTTP/1.1 ", 9) == 0 && isdigit(at[9]));
  while (at += strcspn(at, "\r\n"), strncmp(at, "\r\n\r\n", 4) != 0) {
    CHECK(at[0] == '\r' && at[1] == '\n' && isupper(at[2]));
    at += 2;
    CHECK(at[strcspn(at, ": \r\n")] == ':');
  }
}

#define HOST " HTTP/1.1\r\nHost: localhost\r\n"

/* The size of a piece, then requests. How they are cut into pieces changes no call. */
FUZZ(http,
     SEED("\2POST /echo" HOST "Content-Length: 3\r\n\r\nabc\r\nGET /echo?input=a" HOST "\r\n"),
     SEED("\0POST /echo" HOST "Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"
          "2;a=b\r\ncd\r\n1\r\ne\r\n0\r\nA: b\r\n\r\nHEAD /echo" HOST "X-Input: f \r\n\r\n"),
     SEED("\7GET http://localhost/echo HTTP/1.0\r\nConnection: keep-alive\r\nX-Input:\r\n\r\n"
          "GET /echo" HOST "Connection: upgrade, close\r\nUpgrade: a\r\n\r\n")) {
  size_t piece = take_byte(&input) % 64 + 1U;
  transcript whole = converse(input, input.size), cut = converse(input, piece);
  check_first_head(&whole.output);
  check_first_head(&cut.output);
  /* Limits on framing and blank lines may end one of them early, with a refusal. */
  transcript *shorter = whole.calls.size < cut.calls.size ? &whole : &cut;
  if (was_refused(shorter)) whole.calls.size = cut.calls.size = shorter->calls.size;
  CHECK_SAME(whole.calls, cut.calls);
  forget(&whole);
  forget(&cut);
}

/* Requests to a server that has a token. */
FUZZ(guard,
     SEED("GET /echo" HOST "Authorization: Bearer " TOKEN "\r\nReferer: http://localhost/\r\n\r\n"),
     SEED("POST /echo HTTP/1.1\r\nHost: [::1]:80\r\nAuthorization: Basic OnMzY3IzdA==\r\n\r\n"),
     SEED("GET /echo HTTP/1.1\r\nHost: evil.test\r\nAuthorization: Bearer " TOKEN "\r\n\r\n"),
     SEED("OPTIONS /echo" HOST "Origin: https://friend.test\r\nSec-Fetch-Site: cross-site\r\n"
          "Access-Control-Request-Headers: a\r\n\r\n"),
     SEED("GET /_offloop/health HTTP/1.1\r\nHost: 127.1.2.3.\r\nSec-Purpose: prefetch\r\n\r\n")) {
  start_server();
  config.token = TOKEN;
  transcript result = converse(input, input.size);
  check_first_head(&result.output);
  const char *sent = input.data;
  if (result.calls.size) {
    /* In Base64, the token's letters depend on what precedes them. */
    CHECK(holds(sent, input.size, TOKEN) || holds(sent, input.size, "MzY3Iz") ||
          holds(sent, input.size, "M2NyM3") || holds(sent, input.size, "czNjcjN0"));
    CHECK(holds(sent, input.size, "localhost") || holds(sent, input.size, "127.") ||
          holds(sent, input.size, "[::1]") || holds(sent, input.size, "HTTP/1.0"));
  }
  if (holds(result.output.data, result.output.size, "\r\nAccess-Control-Allow-Origin"))
    CHECK(holds(sent, input.size, "friend.test") || holds(sent, input.size, "Allow-Origin"));
  forget(&result);
}

/* A path, then headers. */
FUZZ(files, SEED("a.txt\nRange: bytes=2-4\r\n"), SEED("folder?a"), SEED("folder/"), SEED("out"),
     SEED("in"), SEED("%2ehidden"), SEED("folder/..%2f../public-not"), SEED("_offloop/main.js")) {
  buffer request = {0};
  buffer_print(&request, "GET /%s" HOST, take_line(&input));
  buffer_add(&request, input.data, input.size);
  buffer_add_text(&request, "\r\n");
  transcript result = converse((fuzz_input){request.data, request.size}, request.size);
  check_first_head(&result.output);
  CHECK(!holds(result.output.data, result.output.size, PRIVATE_TEXT) ||
        holds(request.data, request.size, "client"));
  forget(&result);
  buffer_free(&request);
}

/* A Content-Type, an Accept, and a body for a task that takes strings. */
FUZZ(script_input, SEED("text/plain; charset=\"latin1\"\ntext/event-stream;q=0.5\ncaf\xE9\r\nb"),
     SEED("application/a+json;charset=utf-16\n\n\xFF\xFE[\0]\0"),
     SEED("application/octet-stream\ntext/event-stream\n\xFF\r")) {
  start_server();
  config.is_script = true;
  const char *type = take_line(&input), *accept = take_line(&input);
  buffer request = {0};
  buffer_print(&request, "POST /echo" HOST "Content-Type: %s\r\nAccept: %s\r\n", type, accept);
  buffer_print(&request, "Content-Length: %zu\r\n\r\n", input.size);
  buffer_add(&request, input.data, input.size);
  transcript result = converse((fuzz_input){request.data, request.size}, request.size);
  check_first_head(&result.output);
  CHECK(result.calls.size || was_refused(&result) || strcasestr(accept, "event-stream"));
  forget(&result);
  buffer_free(&request);
}

/* Any bytes reach the task unchanged, from a query and from a body in chunks. */
FUZZ(carried_bytes, SEED("\3a b+c&d=%\r\n0\r\n\r\n\0\xFF")) {
  size_t chunk = take_byte(&input) + 1U;
  if (input.size == 0 || input.size > 300) return;
  buffer request = {0}, expected = {0};
  buffer_add_text(&request, "GET /ech%6f?xinput=a&input=");
  for (size_t i = 0; i < input.size; i++) {
    uint8_t byte = (uint8_t)input.data[i];
    buffer_print(&request, isalnum(byte) ? "%c" : byte == ' ' ? "+" : "%%%02x", byte);
  }
  buffer_add_text(&request, "&b" HOST "\r\nPOST /echo" HOST "Transfer-Encoding: chunked\r\n\r\n");
  for (size_t at = 0, size; at < input.size; at += size) {
    size = input.size - at < chunk ? input.size - at : chunk;
    buffer_print(&request, "%zx\r\n", size);
    buffer_add(&request, input.data + at, size);
    buffer_add_text(&request, "\r\n");
  }
  buffer_add_text(&request, "0\r\n\r\n");
  transcript result = converse((fuzz_input){request.data, request.size}, 7 * chunk);
  for (int i = 0; i < 2; i++)
    add_call(&expected, OL_FORMAT_JSON, (ol_bytes){input.data, input.size});
  CHECK_SAME(result.calls, expected);
  forget(&result);
  buffer_free(&request);
  buffer_free(&expected);
}
