#include "launch/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static void on_readable(uv_poll_t *handle, int status, int events) {
  (void)status, (void)events;
  watch *self = (watch *)handle;
  self->on_end(self);
}

int watch_start(watch *self, uv_loop_t *loop, int fd, void (*on_end)(watch *watch)) {
  int status = uv_poll_init(loop, &self->poll, fd);
  if (status != 0) {
    errno = -status;
    return -1;
  }
  self->fd = fd;
  self->on_end = on_end;
  uv_poll_start(&self->poll, UV_READABLE, on_readable);
  uv_unref((uv_handle_t *)&self->poll);
  return 0;
}

static void on_closed(uv_handle_t *handle) { free(handle); }

void watch_close(watch *self) {
  uv_close((uv_handle_t *)&self->poll, on_closed);
  close(self->fd);
}
