/* Waits, without keeping the loop alive, for a descriptor that says that a worker has ended. */
#ifndef LAUNCH_WATCH_H
#define LAUNCH_WATCH_H

#include <uv.h>

/* The first member of a block from malloc. */
typedef struct watch {
  uv_poll_t poll;
  int fd;
  void (*on_end)(struct watch *watch);
} watch;

/* Takes over `fd` if it returns 0. Otherwise it returns -1 and sets errno. */
int watch_start(watch *self, uv_loop_t *loop, int fd, void (*on_end)(watch *watch));
/* Closes the descriptor now, and frees the block later. */
void watch_close(watch *self);

#endif
