/* Drives libcurl's multi interface from a libuv loop. */
#ifndef LINKS_NET_MULTI_H
#define LINKS_NET_MULTI_H

#include <curl/curl.h>
#include <uv.h>

/* Gets a finished transfer's CURLOPT_PRIVATE, once the transfer has left the multi handle. */
typedef void (*multi_done_fn)(void *transfer, CURLcode code);

typedef struct {
  CURLM *curl; /* NULL until the first transfer */
  long kept_connections;
  uv_timer_t timer;
  multi_done_fn on_done;
} multi;

void multi_init(multi *self, uv_loop_t *loop, long kept_connections, multi_done_fn on_done);
void multi_add(multi *self, CURL *easy);

#endif
