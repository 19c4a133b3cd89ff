#include "worker/ticket.h"

#include <fcntl.h>
#include <stdlib.h>

worker_ticket *worker_ticket_copy(const worker_ticket *ticket) {
  worker_ticket *copy = malloc(sizeof *copy);
  if (copy) *copy = (worker_ticket){channel_retain(ticket->channel), ticket->seat};
  return copy;
}

worker_ticket *worker_ticket_from_environment(void) {
  const char *text = getenv(TICKET_VARIABLE);
  if (!text) return NULL;
  unsigned seat = (unsigned)strtoul(text, NULL, 10);
  unsetenv(TICKET_VARIABLE);
  for (int fd = TICKET_MEMORY_FD; fd <= TICKET_LIFELINE_FD; fd++)
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) return NULL;
  channel *joined =
      channel_join(TICKET_MEMORY_FD, TICKET_OWNER_DOORBELL_FD, seat, TICKET_DOORBELL_FD);
  if (!joined) return NULL;
  worker_ticket *ticket = NULL;
  if (os_die_with(TICKET_LIFELINE_FD) == 0)
    ticket = worker_ticket_copy(&(worker_ticket){joined, seat});
  channel_release(joined);
  return ticket;
}

int worker_host_socket(const worker_ticket *host) {
  channel *channel = host->channel;
  for (unsigned seat = 0; seat < channel->settings.seats; seat++) {
    int doorbell = TICKET_FIRST_HOSTED_DOORBELL_FD + (int)seat;
    fcntl(doorbell, F_SETFD, FD_CLOEXEC);
    if (seat != host->seat) channel->doorbells[seat] = doorbell;
  }
  fcntl(TICKET_HOST_SOCKET_FD, F_SETFD, FD_CLOEXEC);
  return TICKET_HOST_SOCKET_FD;
}

worker_ticket *worker_ticket_for_seat(const worker_ticket *host, unsigned seat) {
  if (seat >= host->channel->settings.seats) return NULL;
  return worker_ticket_copy(&(worker_ticket){host->channel, seat});
}

void worker_ticket_free(worker_ticket *ticket) {
  if (!ticket) return;
  channel_release(ticket->channel);
  free(ticket);
}
