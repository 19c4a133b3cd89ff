/* Whether a pool can run calls at all, judged from its events. A full queue is not ill health. */
#ifndef SERVE_HOST_HEALTH_H
#define SERVE_HOST_HEALTH_H

#include <offloop.h>

typedef struct {
  bool cannot_load;
  bool timed_out;
  uint64_t runs_at_timeout;
} health;

void health_note(health *self, ol_pool *pool, const ol_event *event);
/* What is wrong, or NULL. */
const char *health_trouble(const health *self, ol_pool *pool, ol_mode mode);

#endif
