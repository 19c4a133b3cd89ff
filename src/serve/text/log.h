#ifndef SERVE_TEXT_LOG_H
#define SERVE_TEXT_LOG_H

#include <stddef.h>

/* Writes "offloop: MESSAGE" to standard error, as one line whatever the message holds. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Writes lines to standard output or error. If nobody reads it, they are dropped and counted. */
void log_write(int fd, const char *data, size_t size);

#endif
