/* A sliced task: it counts to its input, or without one practically for ever. Any number of calls
 * make progress at once, even on one thread.
 *
 *     offloop serve build/examples/count.so --mode loop --fallback 'hello world'
 *     seq 10 | xargs -P10 -I{} curl localhost:8000/run
 *     curl -H 'Accept: text/event-stream' 'localhost:8000/run?input=1000000000' */
#include "number.h"

/* A step only has to be short. The worker runs as many as fit its time. */
enum { STEP = 10000, PROGRESS_EVERY = 10000 * STEP };

typedef struct {
  bool started;
  uint64_t target;
  volatile uint64_t count; /* or the compiler would skip the counting */
} counter;

static int start(ol_call *call, counter *self) {
  self->target = UINT64_MAX;
  int status = ol_input(call).size ? read_number(call, UINT64_MAX, &self->target) : 0;
  if (status) return status;
  self->started = true;
  puts("Start");
  fflush(stdout);
  return OL_AGAIN;
}

static int count_on(ol_call *call, void *state) {
  counter *self = state;
  if (!self->started) return start(call, self);
  for (int i = 0; i < STEP && self->count < self->target; i++) self->count++;
  if (self->count == self->target) return send_number(call, ol_reply, self->count);
  int status = self->count % PROGRESS_EVERY ? 0 : send_number(call, ol_emit, self->count);
  return status ? status : OL_AGAIN;
}

/* Runs however the call ends: done, timed out, or left by its client. */
static void end(ol_call *call, void *state) {
  (void)call;
  if (!((counter *)state)->started) return;
  puts("End");
  fflush(stdout);
}

OL_MODULE({.name = "run", .step = count_on, .cleanup = end, .state_size = sizeof(counter)});
