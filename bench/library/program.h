/* What the library's benchmark programs share. */
#ifndef OFFLOOP_BENCH_PROGRAM_H
#define OFFLOOP_BENCH_PROGRAM_H

#include <offloop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

static inline void require(int status) {
  if (status == 0) return;
  fprintf(stderr, "%s\n", ol_strerror(status));
  exit(1);
}

static inline void require_success(const ol_result *result, void *context) {
  (void)context;
  require(result->status);
}

/* A pool on the default loop that has loaded its table. */
static inline ol_pool *open_pool(const ol_module *table, const char *mode, long workers) {
  ol_pool_options options = {.table = table,
                             .workers = workers,
                             .min_workers = workers,
                             .max_queue = OL_UNLIMITED,
                             .cache_size = 512 << 10};
  if (strcmp(mode, "process") == 0) options.mode = OL_PROCESS;
  if (strcmp(mode, "loop") == 0) options.mode = OL_LOOP;
  ol_pool *pool;
  require(ol_pool_create(&pool, uv_default_loop(), &options));
  require(ol_pool_ready(pool, require_success, NULL));
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  return pool;
}

static inline void close_pool(ol_pool *pool) {
  require(ol_pool_destroy(pool, NULL, NULL));
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

#endif
