/* Keeps the queue to what the workers can finish in time.
 *
 * Under lasting overload, a queue that is bounded only by the timeout starts every call just before
 * its deadline: the workers stay busy, and nothing completes. So while a backlog lasts, the pacer
 * measures how fast runs finish, and lowers the queue's limit to match. */
#ifndef SERVE_HOST_PACER_H
#define SERVE_HOST_PACER_H

#include "serve/host/module.h"

typedef struct {
  uint64_t sampled_ms;
  uint64_t window_start_ms, runs_before_window;
} pacer;

/* Call it before each submission. It does its work at most once in 10 ms. */
void pacer_update(pacer *self, ol_pool *pool, const pool_config *config, uint64_t now_ms);

#endif
