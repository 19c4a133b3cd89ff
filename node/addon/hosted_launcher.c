/* The launcher for workers that JavaScript starts. A worker gets the address of a ticket, which
 * stays valid until JavaScript has reported the worker's end, and takes a copy of it. */
#include <stdlib.h>

#include "launch/launcher.h"
#include "owner.h"
#include "util/error.h"
#include "worker/worker.h"

typedef struct {
  launcher base;
  owner *owner;
} hosted_launcher;

typedef struct {
  list link;
  launch *launch;
  worker_ticket *ticket;
} hosted;

static owner *owner_of(launcher *base) { return ((hosted_launcher *)base)->owner; }

static void forget(hosted *self) {
  list_remove(&self->link);
  worker_ticket_free(self->ticket);
  free(self);
}

static int start(launcher *base, launch *launch, ol_error *error) {
  owner *owner = owner_of(base);
  if (!owner->peer.function) return error_set(error, OL_ECLOSED, "the program is ending");
  hosted *self = malloc(sizeof *self);
  if (!self) return error_from_errno(error, "start a worker");
  *self = (hosted){.launch = launch, .ticket = worker_ticket_copy(launch->ticket)};
  list_append(&owner->launches, &self->link);
  launch->data = self;
  char *refusal =
      self->ticket ? owner_ask(owner, NEWS_START_WORKER, launch->id, self->ticket) : NULL;
  if (self->ticket && !refusal) return 0;
  error_set(error, 0, "%s", refusal ? refusal : "out of memory");
  free(refusal);
  forget(self);
  return OL_ESYSTEM;
}

static bool kill_worker(launcher *base, launch *launch) {
  free(owner_ask(owner_of(base), NEWS_KILL_WORKER, launch->id, NULL));
  return true;
}

/* Only a worker on the owner's loop is ever detached, and that has its own ticket by now. */
static void detach(launcher *base, launch *launch) {
  kill_worker(base, launch);
  forget(launch->data);
}

static void close_launcher(launcher *base) { free(base); }

launcher *hosted_launcher_new(owner *owner, bool shares_loop) {
  hosted_launcher *self = malloc(sizeof *self);
  if (!self) return NULL;
  self->owner = owner;
  self->base = (launcher){.shares_loop = shares_loop,
                          .start = start,
                          .kill = shares_loop ? NULL : kill_worker,
                          .detach = detach,
                          .close = close_launcher};
  return &self->base;
}

void hosted_launcher_report_exit(owner *owner, ol_worker_id worker, const char *how) {
  LIST_EACH (link, &owner->launches) {
    hosted *each = CONTAINER_OF(link, hosted, link);
    launch *launch = each->launch;
    if (worker && launch->id != worker) continue;
    forget(each);
    launch->on_exit(launch, how);
  }
}
