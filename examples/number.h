/* What the examples share: a whole number in, and one out. */
#ifndef EXAMPLES_NUMBER_H
#define EXAMPLES_NUMBER_H

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <offloop/module.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* White space may surround the digits, and a byte-order mark precede them, as in a saved file. */
static inline int read_number(ol_call *call, uint64_t most, uint64_t *number) {
  static const char space[] = " \t\r\n";
  ol_bytes input = ol_input(call);
  const char *text = input.data, *last = text + input.size;
  if (strncmp(text, "\xEF\xBB\xBF", 3) == 0) text += 3;
  text += strspn(text, space);
  char *end;
  errno = 0;
  *number = strtoull(text, &end, 10);
  if (isdigit((unsigned char)*text) && end + strspn(end, space) == last && errno == 0 &&
      *number <= most)
    return 0;
  return ol_fail(call, OL_EINPUT, "expected a whole number from 0 to %" PRIu64 ", not \"%.40s\"",
                 most, text);
}

/* `send` is ol_reply or ol_emit. */
static inline int send_number(ol_call *call, int (*send)(ol_call *, const void *, size_t),
                              uint64_t number) {
  char text[24];
  ol_set_format(call, OL_FORMAT_TEXT);
  return send(call, text, (size_t)snprintf(text, sizeof text, "%" PRIu64, number));
}

#endif
