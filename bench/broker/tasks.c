#include <offloop/module.h>
#include <unistd.h>

static int echo(ol_call *call) { return ol_reply(call, ol_input(call).data, ol_input(call).size); }

/* It sleeps, so that one computer can stand for many busy workers. */
static int ten_milliseconds(ol_call *call) {
  usleep(10000);
  return echo(call);
}

OL_MODULE({"echo", .run = echo}, {"ten_milliseconds", .run = ten_milliseconds});
