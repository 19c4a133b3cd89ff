#ifndef LINKS_NET_DELAY_H
#define LINKS_NET_DELAY_H

#include <uv.h>

/* Calls `then` once, after `milliseconds`. */
void delay(uv_loop_t *loop, uint64_t milliseconds, void (*then)(void *context), void *context);

/* A close callback for a handle that starts its own allocation. */
void free_handle(uv_handle_t *handle);

#endif
