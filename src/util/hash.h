/* SipHash-1-3. With a secret key, nobody can choose inputs that fill one bucket. */
#ifndef UTIL_HASH_H
#define UTIL_HASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t low, high;
} hash_key;

uint64_t hash_bytes(hash_key key, const void *data, size_t size);

#endif
