/* The link checker is a program of its own, so that the server does not load libcurl. */
#include "args/args.h"
#include "cli/commands.h"
#include "os/os.h"
#include "serve/text/log.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROGRAM "offloop-links"

int links_command(int argc, char **argv) {
  static const char *const nearby[] = {"", "/../libexec/offloop"};
  (void)argc;
  char *own = os_own_code_path(), path[PATH_MAX];
  const char *folder = own ? dirname(own) : NULL;
  int cause = ENOENT;
  argv[1] = path;
  for (size_t i = 0; folder && cause == ENOENT && i < sizeof nearby / sizeof *nearby; i++) {
    snprintf(path, sizeof path, "%s%s/" PROGRAM, folder, nearby[i]);
    execv(path, argv + 1);
    cause = errno;
  }
  log_line("cannot run " PROGRAM ", which belongs beside offloop or in ../libexec/offloop: %s",
           strerror(cause));
  free(own);
  return EXIT_FAILED;
}
