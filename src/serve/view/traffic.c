#include "serve/view/view.h"

/* A front may be in the middle of a sample, so the count is taken from the buckets. */
static void add_histogram(ol_histogram *total, const ol_histogram *part) {
  total->sum += part->sum;
  if (part->max > total->max) total->max = part->max;
  for (size_t i = 0; i < OL_HISTOGRAM_BUCKETS; i++) {
    uint64_t count = part->buckets[i];
    total->buckets[i] += count;
    total->count += count;
  }
}

void view_total_traffic(const view_source *source, http_traffic *total) {
  memset(total, 0, sizeof *total);
  for (const http_traffic *part = source->traffic; part < source->traffic + source->server_count;
       part++) {
    total->connections += part->connections;
    for (size_t i = 0; i < sizeof part->replies / sizeof *part->replies; i++)
      total->replies[i] += part->replies[i];
    add_histogram(&total->loop_delay, &part->loop_delay);
  }
}
