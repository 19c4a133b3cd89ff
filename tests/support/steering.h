/* For a program whose pool a test steers through its standard input. */
#ifndef OFFLOOP_TEST_STEERING_H
#define OFFLOOP_TEST_STEERING_H

#include <offloop.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Drives the pool, and hands each line to `obey` until the input ends. */
static inline void steer_by_lines(ol_pool *pool, void (*obey)(ol_pool *pool, char *line)) {
  static char text[1 << 20];
  struct pollfd fds[] = {{STDIN_FILENO, POLLIN, 0}, {ol_pool_fd(pool), POLLIN, 0}};
  for (size_t size = 0; fflush(stdout) == 0 && poll(fds, 2, -1) > 0;) {
    if (fds[1].revents) ol_pool_poll(pool);
    if (!fds[0].revents) continue;
    ssize_t got = read(STDIN_FILENO, text + size, sizeof text - size);
    if (got <= 0) break;
    char *line = text, *end = text + size + got;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
      *newline = '\0';
      obey(pool, line);
    }
    memmove(text, line, size = (size_t)(end - line));
  }
}

#endif
