#include "serve/serve.h"
#include "cli/commands.h"
#include "cli/flags.h"

#define FIELD(name) offsetof(serve_config, name)

/* clang-format off */
static const arg_flag serving_flags[] = {
  {"host", ARG_TEXT, FIELD(address), "ADDRESS", "127.0.0.1",
   "Where to listen. Beyond loopback it needs OFFLOOP_TOKEN or --no-auth", 0, 0},
  {"port", ARG_NUMBER, FIELD(port), "N", "8000", "0 picks a free one", 0, 65535},
  {"input-header", ARG_TEXT, FIELD(site.input_header), "NAME", NULL,
   "Take a call's input from this header when there is no body", 0, 0},
  {"static", ARG_TEXT, FIELD(site.static_folder), "DIR", NULL,
   "Serve this folder's files at paths that name no task", 0, 0},
  {"fallback", ARG_TEXT, FIELD(site.fallback), "TEXT", NULL,
   "Answer unknown paths with 200 and this text, in place of 404", 0, 0},
  {"cluster", ARG_NUMBER, FIELD(fronts), "N", NULL,
   "Speak HTTP in N processes, which share one pool", 1, 256},
  {"access-log", ARG_SWITCH, FIELD(site.access_log), NULL, NULL,
   "Print a line of JSON for each request", 0, 0},
  {0}};

static const arg_flag access_flags[] = {
  {"cors", ARG_LIST, FIELD(site.cors_origins), "ORIGIN", NULL,
   "Let pages from this origin, or * for any, call tasks; may repeat", 0, 0},
  {"allow-host", ARG_LIST, FIELD(site.allowed_hosts), "NAME", NULL,
   "Accept this Host header besides localhost, as from a proxy; may repeat", 0, 0},
  {"no-auth", ARG_SWITCH, FIELD(no_auth), NULL, NULL,
   "Let anyone who can reach --host call tasks", 0, 0},
  {0}};
/* clang-format on */

int serve_command(int argc, char **argv) {
  serve_config config = {.pool = POOL_CONFIG_INIT, .argv = argv};
  const arg_group groups[] = {
      {"Serving", serving_flags, &config},          {"Workers", worker_flags, &config.pool},
      {"Calls", call_flags, &config.pool},          {"Access", access_flags, &config},
      {"Limits", limit_flags, &config.site.limits}, {0}};
  arg_command command = {
      .name = "offloop serve",
      .operand = "MODULE",
      .summary =
          "Serves a module's tasks over HTTP. GET or POST /TASK calls one; its input is the body,\n"
          "else the header named by --input-header, else the query parameter `input`.",
      .epilogue =
          "With OFFLOOP_TOKEN set, every request but health needs `Authorization: Bearer TOKEN`.\n"
          "/_offloop/ shows the status; /_offloop/health and /_offloop/metrics are for monitors.\n"
          "SIGHUP reloads the module. SIGTERM or Ctrl-C finishes accepted requests, then exits.",
      .groups = groups};
  int status = args_parse(&command, argc - 1, argv + 1);
  if (status == ARGS_RUN) status = flags_finish_pool(&command, &config.pool);
  if (status == ARGS_RUN) status = flags_finish_site(&command, &config.site);
  if (status == ARGS_RUN) status = serve_run(&config);
  args_free(&command);
  return status;
}
