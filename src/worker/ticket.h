/* How a ticket looks, and how it crosses into a new process. */
#ifndef WORKER_TICKET_H
#define WORKER_TICKET_H

#include "channel/channel.h"
#include "os/os.h"
#include "worker/worker.h"

struct worker_ticket {
  channel *channel;
  unsigned seat;
};

/* Holds the seat's number. */
#define TICKET_VARIABLE "OFFLOOP_WORKER_SEAT"

enum { TICKET_FILES = 2 };
enum {
  TICKET_MEMORY_FD = OS_FIRST_PASSED_FD,
  TICKET_OWNER_DOORBELL_FD,
  TICKET_DOORBELL_FD,
  TICKET_LIFELINE_FD,
  TICKET_EXTRA_FD, /* the launcher's own: a module's copy, or the door's files */
  TICKET_HOST_SOCKET_FD = TICKET_EXTRA_FD + TICKET_FILES,
  TICKET_FIRST_HOSTED_DOORBELL_FD
};

#endif
