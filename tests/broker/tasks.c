/* Tasks that leave their traces in the folder TRACES, since they run in other processes. */
#include <fcntl.h>
#include <offloop/module.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *path_of(char path[512], const char *name) {
  snprintf(path, 512, "%s/%.100s", getenv("TRACES"), name);
  return path;
}

/* Adds a line to the file "log". */
static void trace(const char *kind, ol_call *call) {
  char path[512];
  int log = open(path_of(path, "log"), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  dprintf(log, "%s%.60s\n", kind, (const char *)ol_input(call).data);
  close(log);
}

static int echo(ol_call *call) {
  ol_set_format(call, ol_input_format(call));
  return ol_reply(call, ol_input(call).data, ol_input(call).size);
}

static int note(ol_call *call) {
  trace("", call);
  return echo(call);
}

static int nap(ol_call *call) {
  trace("", call);
  usleep(2000);
  return echo(call);
}

/* Runs until a file that is named like its input exists. */
static int hold(ol_call *call) {
  trace("", call);
  char path[512];
  while (access(path_of(path, ol_input(call).data), F_OK) != 0 && !ol_cancelled(call)) usleep(1000);
  if (ol_cancelled(call)) trace("cancelled ", call);
  return echo(call);
}

static int spin(ol_call *call) {
  trace("", call);
  for (;;) pause();
  return 0;
}

static int version(ol_call *call) {
  trace("", call);
  return ol_reply(call, VERSION == 1 ? "1" : "2", 1);
}

static int picture(ol_call *call) {
  ol_set_content_type(call, "image/png");
  return echo(call);
}

static int refuse(ol_call *call) {
  trace("", call);
  return ol_fail(call, OL_EINPUT, "no use for %s", (const char *)ol_input(call).data);
}

static int crash_once(ol_call *call) {
  char path[512];
  if (open(path_of(path, ol_input(call).data), O_CREAT | O_EXCL | O_CLOEXEC, 0600) >= 0)
    raise(SIGKILL);
  return echo(call);
}

static int count(ol_call *call) {
  int total = (int)strtol(ol_input(call).data, NULL, 10), status = 0;
  for (int i = 0; i < total && status == 0; i++) status = ol_emit(call, &i, sizeof i);
  trace("counted ", call);
  return status;
}

static int zeros(ol_call *call) {
  size_t size = strtoul(ol_input(call).data, NULL, 10);
  void *room = ol_reserve(call, size);
  return room ? ol_reply(call, memset(room, 0, size), size) : OL_ENOMEM;
}

OL_MODULE({"echo", .run = echo}, {"note", .run = note}, {"nap", .run = nap}, {"hold", .run = hold},
          {"spin", .run = spin}, {"picture", .run = picture}, {"count", .run = count},
          {"zeros", .run = zeros}, {"crash_once", .run = crash_once},
          {"refuse", .run = refuse, .flags = OL_CACHE},
          {"shared_hold", .run = hold, .flags = OL_COALESCE},
          {"cached", .run = note, .flags = OL_CACHE}, {"hasty", .run = hold, .timeout = 50},
          {"single", .run = hold, .concurrency = 1}, {"version", .run = version, .flags = OL_CACHE},
          {VERSION == 1 ? "only_1" : "only_2", .run = version});
