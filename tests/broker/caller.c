/* Usage: caller URL [LEASE]
 * Each line "ID RETRIES TASK INPUT" on standard input is a call. Each outcome is a line "ID STATUS
 * TEXT" on standard output. At the end of the input, the pool closes. */
#include <offloop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../support/steering.h"

static void on_done(const ol_result *result, void *id) {
  printf("%lu %d %s\n", (unsigned long)(uintptr_t)id, result->status,
         result->status ? result->message : (const char *)result->output.data);
}

static void submit(ol_pool *pool, char *line) {
  void *id = (void *)(uintptr_t)strtoul(line, &line, 10);
  long retries = strtol(line, &line, 10);
  char *input = line + 1, *task = strsep(&input, " ");
  ol_request request = {task, {input, strlen(input)}, on_done, id, .retries = retries};
  int status = ol_submit(pool, &request, NULL);
  if (status) on_done(&(ol_result){.status = status, .message = ol_strerror(status)}, id);
}

int main(int argc, char **argv) {
  ol_pool *pool;
  ol_error error = {"usage: caller URL [LEASE]"};
  ol_pool_options options = {.broker = argv[1], .error = &error};
  if (argc > 2) options.broker_wait = options.broker_lease = strtol(argv[2], NULL, 10);
  if (argc < 2 || ol_pool_create(&pool, NULL, &options) != 0) {
    fprintf(stderr, "%s\n", error.message);
    return 2;
  }
  steer_by_lines(pool, submit);
  return ol_pool_close(pool, NULL, NULL) != 0;
}
