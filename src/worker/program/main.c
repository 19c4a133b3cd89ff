/* offloop-worker: the process in which a C module's file runs. Only a pool starts it. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "worker/native.h"
#include "worker/ticket.h"

int main(int argc, char **argv) {
  worker_ticket *ticket = argc >= 2 ? worker_ticket_from_environment() : NULL;
  if (!ticket) {
    fputs("offloop-worker: only a pool of offloop " OL_VERSION " can start this program\n", stderr);
    return 2;
  }
  bool has_copy = argc > 2 && strcmp(argv[2], "--copy") == 0;
  if (has_copy) fcntl(TICKET_EXTRA_FD, F_SETFD, FD_CLOEXEC);
  /* What a task prints must not wait in a buffer that a kill would lose. */
  setvbuf(stdout, NULL, _IOLBF, 0);
  native_source source = {.path = argv[1], .copy = has_copy ? TICKET_EXTRA_FD : -1};
  return native_serve(ticket, &source) ? 0 : 1;
}
