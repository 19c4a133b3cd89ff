/* One server's counters. In a cluster they lie in shared memory: each front writes its own, and
 * the others read them, to share out connections and to report. A stale value does no harm. */
#ifndef SERVE_HTTP_TRAFFIC_H
#define SERVE_HTTP_TRAFFIC_H

#include <offloop.h>

typedef struct {
  _Alignas(64) _Atomic bool accepting;
  _Atomic uint64_t connections;
  _Alignas(64) uint64_t replies[6]; /* by the first digit of the status */
  ol_histogram loop_delay;
} http_traffic;

#endif
