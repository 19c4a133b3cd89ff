/* A module that tells which build of it runs. */
#include <offloop/module.h>
#include <string.h>

static int version(ol_call *call) { return ol_reply(call, VERSION, strlen(VERSION)); }

OL_MODULE({.name = "version", .run = version},
          {.name = "cached", .run = version, .flags = OL_CACHE},
          {.name = "only_in_" VERSION, .run = version});
