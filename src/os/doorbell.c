#include "os/os.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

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

int os_alarm_create(void) { return timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK); }

void os_alarm_set(int alarm, uint64_t delay) {
  /* Zero switches a timerfd off. */
  struct itimerspec when = {.it_value = to_timespec(delay == NEVER ? 0 : delay + 1)};
  timerfd_settime(alarm, 0, &when, NULL);
}

int os_poller_add(int poller, int fd) {
  struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
  return epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) == 0 || errno == EEXIST ? 0 : -1;
}
