#include "serve/text/log.h"

#include "serve/text/escape.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void log_write(int fd, const char *data, size_t size) {
  while (size) {
    ssize_t written = write(fd, data, size);
    if (written >= 0) {
      data += written;
      size -= (size_t)written;
    } else if (errno == EAGAIN) {
      /* A Node worker shares the descriptor, and makes it non-blocking. */
      poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

void log_line(const char *format, ...) {
  char message[4000];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  buffer line = {0};
  buffer_add_text(&line, "offloop: ");
  add_log_text(&line, message);
  buffer_add_byte(&line, '\n');
  log_write(STDERR_FILENO, line.data, line.size);
  buffer_free(&line);
}
