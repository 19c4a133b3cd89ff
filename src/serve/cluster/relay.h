/* The primary's side of one front's calls: it submits them, and sends their results back. */
#ifndef SERVE_CLUSTER_RELAY_H
#define SERVE_CLUSTER_RELAY_H

#include "serve/cluster/link.h"
#include "serve/service.h"
#include "util/list.h"
#include "util/table.h"

typedef struct {
  service *service;
  cluster_link *link;
  table by_id;
  list calls;
  size_t max_unsent;  /* past it, large results are refused */
  bool holds_streams; /* some are paused because the link is behind */
} relay;

/* False if memory ran out. */
bool relay_init(relay *self, service *service, size_t max_unsent);
/* Abandons the calls, since their front is gone. */
void relay_free(relay *self);

void relay_handle(relay *self, const frame *frame);
void relay_link_drained(relay *self);

#endif
