/* `offloop serve`: a module's tasks over HTTP.
 *
 *     http/     connections, requests and replies
 *     site/     what each request means: who may ask, and for a task, a file or a page
 *     files/    --static
 *     view/     health, metrics and the status page
 *     host/     the process that owns the pool: signals, reloads and the log
 *     cluster/  --cluster: fronts run the site, and pass calls to the host
 *     text/     buffers and escaping */
#ifndef SERVE_SERVE_H
#define SERVE_SERVE_H

#include "serve/host/host.h"
#include "serve/site/site.h"

typedef struct {
  pool_config pool;
  site_config site;
  const char *address;
  int64_t port;
  int64_t fronts; /* 0: the host runs the site itself */
  bool no_auth;
  char **argv; /* the whole command line, which each front parses again */
} serve_config;

/* Serves until a signal ends it, and returns the exit status. */
int serve_run(const serve_config *config);

#endif
