/* Flags that several commands share. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "args/args.h"
#include "serve/host/module.h"
#include "serve/site/site.h"

/* They fill a pool_config, which starts as POOL_CONFIG_INIT. */
extern const arg_flag worker_flags[], call_flags[];
#define POOL_CONFIG_INIT                                                                           \
  { .mode = -1, .min_workers = -1 }

#define MODE_HELP "Where tasks run. Only a process survives a crash or a runaway task [process]"

/* They fill an http_limits. */
extern const arg_flag limit_flags[];

/* After args_parse, these take the module and OFFLOOP_TOKEN, and check what no single flag can.
 * They return ARGS_RUN or EXIT_USAGE. */
int flags_finish_pool(const arg_command *command, pool_config *pool);
int flags_finish_site(const arg_command *command, site_config *site);

#endif
