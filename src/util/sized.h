/* Public structs grow at their end, so a program's may be shorter or longer than the library's. */
#ifndef UTIL_SIZED_H
#define UTIL_SIZED_H

#include <string.h>

/* Copies the fields that both have, and zeroes the rest. */
static inline void copy_sized(void *to, size_t to_size, const void *from, size_t from_size) {
  memset(to, 0, to_size);
  memcpy(to, from, to_size < from_size ? to_size : from_size);
}

#endif
