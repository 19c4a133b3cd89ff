/* Usage: client thread|process [MODULE]
 * Prints the program in which a task ran. With -DAS_MODULE it is that module instead. It is valid
 * C and C++. */
#include <offloop.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int where(ol_call *call) {
  char path[4096];
  ssize_t size = readlink("/proc/self/exe", path, sizeof path);
  return size < 0 ? ol_fail(call, OL_ETASK, "no path") : ol_reply(call, path, (size_t)size);
}

#ifdef AS_MODULE
OL_MODULE({.name = "where", .run = where});
#else
OL_TABLE(tasks, {.name = "where", .run = where});

/* The library has internal functions of these names. */
int os_now(void) { return 0; }
int table_add(void) { return 0; }

int main(int argc, char **argv) {
  ol_worker_main(&tasks);
  ol_error error = {""};
  ol_pool_options options = {.module = argc > 2 ? argv[2] : NULL,
                             .table = argc > 2 ? NULL : &tasks,
                             .mode = strcmp(argv[1], "process") == 0 ? OL_PROCESS : OL_THREAD,
                             .error = &error};
  ol_pool *pool;
  if (ol_pool_create(&pool, NULL, &options) != 0) return fputs(error.message, stderr), 1;
  ol_request request = {.task = "where"};
  const ol_result *result;
  int status = ol_run(pool, &request, &result);
  if (result) fputs(status ? result->message : (const char *)result->output.data, stdout);
  ol_result_release(result);
  return ol_pool_close(pool, NULL, NULL) || status;
}
#endif
