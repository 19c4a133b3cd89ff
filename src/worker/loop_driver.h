/* Gives a worker one turn for each turn of a libuv loop. */
#ifndef WORKER_LOOP_DRIVER_H
#define WORKER_LOOP_DRIVER_H

#include "worker/worker.h"

struct uv_loop_s;
typedef struct loop_driver loop_driver;

/* `on_done` runs once, when the worker is done. The driver keeps the loop alive until then, unless
 * the loop is the owner's. Returns NULL on failure. */
loop_driver *loop_driver_start(struct uv_loop_s *loop, worker *worker,
                               void (*on_done)(void *context), void *context);

/* Stops at once, at any time. `on_closed` runs from the loop when the driver's handles are closed
 * and it is freed; detach the worker no earlier. */
void loop_driver_close(loop_driver *driver, void (*on_closed)(void *context));

#endif
