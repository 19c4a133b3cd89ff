#ifndef UTIL_ERROR_H
#define UTIL_ERROR_H

#include <offloop.h>

/* Writes the message, unless `error` is NULL, and returns `status`. */
__attribute__((format(printf, 3, 4))) int error_set(ol_error *error, int status, const char *format,
                                                    ...);

/* Writes "cannot ACTION: CAUSE" from errno, and returns OL_ENOMEM or OL_ESYSTEM. */
int error_from_errno(ol_error *error, const char *action);

#endif
