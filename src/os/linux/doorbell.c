#include "os/os.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

static struct timespec to_timespec(uint64_t ns) {
  return (struct timespec){.tv_sec = (time_t)(ns / SECOND), .tv_nsec = (long)(ns % SECOND)};
}

int os_doorbell_create(void) { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

/* The only failure is a full counter, and then the doorbell is readable already. */
void os_doorbell_ring(int doorbell) { eventfd_write(doorbell, 1); }

void os_doorbell_clear(int doorbell) {
  eventfd_t count;
  eventfd_read(doorbell, &count);
}

bool os_wait_readable(int fd, uint64_t timeout) {
  struct pollfd watched = {.fd = fd, .events = POLLIN};
  struct timespec limit = to_timespec(timeout);
  return ppoll(&watched, 1, timeout == NEVER ? NULL : &limit, NULL) > 0;
}

os_alarm *os_alarm_create(void) {
  os_alarm *self = malloc(sizeof *self);
  if (self) self->doorbell = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
  if (self && self->doorbell >= 0) return self;
  free(self);
  return NULL;
}

void os_alarm_set(os_alarm *self, uint64_t delay) {
  /* Zero switches a timerfd off. */
  struct itimerspec when = {.it_value = to_timespec(delay == NEVER ? 0 : delay + 1)};
  timerfd_settime(self->doorbell, 0, &when, NULL);
}

void os_alarm_free(os_alarm *self) {
  close(self->doorbell);
  free(self);
}
