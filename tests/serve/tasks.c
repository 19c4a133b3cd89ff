/* Tasks for the server's tests. Those that a test waits for print a line. */
#include <offloop/module.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PIECE_SIZE = 16 << 10 };

static const char *text_of(ol_call *call) { return ol_input(call).data; }
static size_t number_of(ol_call *call) { return strtoul(text_of(call), NULL, 10); }
static int reply_text(ol_call *call, const char *text) {
  return ol_reply(call, text, strlen(text));
}
static void say(const char *word, ol_call *call) {
  dprintf(STDOUT_FILENO, "%s %s\n", word, text_of(call));
}

static int echo(ol_call *call) {
  ol_set_format(call, ol_input_format(call));
  return ol_reply(call, ol_input(call).data, ol_input(call).size);
}

static int note(ol_call *call) {
  say("note", call);
  return 0;
}

/* Waits until the file that its input names exists. */
static int hold(ol_call *call) {
  say("holding", call);
  for (bool told = false; access(text_of(call), F_OK) != 0; usleep(1000)) {
    if (!told && ol_cancelled(call)) say("told", call), told = true;
  }
  say("released", call);
  return reply_text(call, VERSION);
}

static int nap(ol_call *call) {
  usleep(strcmp(text_of(call), "long") == 0 ? 20000 : 500);
  return echo(call);
}

static int crash(ol_call *call) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (strcmp(text_of(call), "abort") == 0) abort();
  signal(SIGSEGV, SIG_DFL); /* a sanitizer would report it */
  return raise(SIGSEGV);
}

static int spin(ol_call *call) {
  for (volatile bool forever = true; forever;) continue;
  return echo(call);
}

static int fail(ol_call *call) { return ol_fail(call, OL_ETASK, "secret %s", text_of(call)); }
static int reject(ol_call *call) { return ol_fail(call, OL_EINPUT, "bad %s", text_of(call)); }
static int version(ol_call *call) { return reply_text(call, VERSION); }

static int typed(ol_call *call) { return ol_set_content_type(call, text_of(call)); }

static int bytes(ol_call *call) {
  char *room = ol_reserve(call, number_of(call));
  if (!room) return ol_fail(call, OL_ETOOBIG, "too many bytes");
  for (size_t i = 0, size = number_of(call); i < size; i++) room[i] = (char)(i % 251);
  return ol_reply(call, room, number_of(call));
}

/* Emits as many numbered pieces as its input says. */
static int pieces(ol_call *call, void *state) {
  size_t *sent = state;
  if (*sent == number_of(call)) return reply_text(call, "done");
  char piece[PIECE_SIZE + 1];
  snprintf(piece, sizeof piece, "%*zu", PIECE_SIZE, (*sent)++);
  int status = ol_emit(call, piece, PIECE_SIZE);
  return status ? status : OL_AGAIN;
}

static void end_pieces(ol_call *call, void *state) {
  (void)call;
  dprintf(STDOUT_FILENO, "sent %zu\n", *(size_t *)state);
}

static int emit_then_fail(ol_call *call) {
  ol_emit(call, ol_input(call).data, ol_input(call).size);
  return fail(call);
}

OL_MODULE({.name = "echo", .run = echo}, {.name = "note", .run = note},
          {.name = "hold", .run = hold}, {.name = "shared", .run = hold, .flags = OL_CACHE},
          {.name = "nap", .run = nap}, {.name = "crash", .run = crash},
          {.name = "spin", .run = spin, .timeout = 200}, {.name = "fail", .run = fail},
          {.name = "reject", .run = reject}, {.name = "version", .run = version, .flags = OL_CACHE},
          {.name = "typed", .run = typed}, {.name = "bytes", .run = bytes},
          {.name = "pieces", .step = pieces, .cleanup = end_pieces, .state_size = sizeof(size_t)},
          {.name = "emit", .run = emit_then_fail},
#ifdef EXTRA_TASK
          {.name = "extra", .run = version},
#endif
          {.name = "<img src=x onerror=\"alert(1)\">\\é", .run = echo});
