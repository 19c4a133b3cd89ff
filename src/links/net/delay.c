#include "links/net/delay.h"

#include "links/base/text.h"

#include <stdlib.h>

typedef struct {
  uv_timer_t timer;
  void (*then)(void *context);
} pending_call;

void free_handle(uv_handle_t *handle) { free(handle); }

static void on_time(uv_timer_t *timer) {
  uv_close((uv_handle_t *)timer, free_handle);
  ((pending_call *)timer)->then(timer->data);
}

void delay(uv_loop_t *loop, uint64_t milliseconds, void (*then)(void *context), void *context) {
  pending_call *call = allocate(sizeof *call);
  uv_timer_init(loop, &call->timer);
  call->then = then;
  call->timer.data = context;
  uv_timer_start(&call->timer, on_time, milliseconds, 0);
}
