/* A small seeded generator (xorshift64*) for property tests. */
#ifndef OFFLOOP_TEST_RANDOM_H
#define OFFLOOP_TEST_RANDOM_H

#include <stdint.h>

#include "harness.h"

static inline uint64_t random_start(void) { return test_seed() * 0x9e3779b97f4a7c15 | 1; }

static inline uint64_t random_below(uint64_t *state, uint64_t limit) {
  *state ^= *state >> 12;
  *state ^= *state << 25;
  *state ^= *state >> 27;
  return (*state * 0x2545f4914f6cdd1d >> 11) % limit;
}

#endif
