#include <fcntl.h>
#include <unistd.h>

#include "launch/launcher.h"
#include "os/os.h"
#include "util/error.h"
#include "worker/ticket.h"

void snapshots_close(const int *files) {
  for (int i = 0; i < TICKET_FILES; i++)
    if (files[i] >= 0) close(files[i]);
}

int snapshots_open(int *files, ol_error *error) {
  int status = 0;
  for (int i = 0; i < TICKET_FILES; i++) {
    files[i] = status ? -1 : os_nameless_file("offloop-snapshot");
    if (status == 0 && (files[i] < 0 || fcntl(files[i], F_SETFL, O_APPEND) != 0))
      status = error_from_errno(error, "make room for a copy of the code");
  }
  if (status) snapshots_close(files);
  if (status && error) os_blame_temporary_folder(error->message, sizeof error->message);
  return status;
}
