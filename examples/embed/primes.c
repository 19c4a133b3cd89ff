/* A module with one sliced task, which counts the primes below its input. */
#include <offloop/module.h>
#include <stdio.h>
#include <stdlib.h>

#define LARGEST_LIMIT 1000000000L

typedef struct {
  long limit, next, found;
} search;

static bool is_prime(long number) {
  for (long divisor = 2; divisor * divisor <= number; divisor++)
    if (number % divisor == 0) return false;
  return number > 1;
}

static int count_primes(ol_call *call, void *state) {
  search *self = state;
  if (!self->limit) {
    char *end;
    self->limit = strtol(ol_input(call).data, &end, 10);
    if (*end || self->limit < 1 || self->limit > LARGEST_LIMIT)
      return ol_fail(call, OL_EINPUT, "expected a number from 1 to %ld", LARGEST_LIMIT);
  }
  for (int i = 0; i < 100 && self->next < self->limit; i++) self->found += is_prime(self->next++);
  if (self->next < self->limit) return OL_AGAIN;
  char text[24];
  return ol_reply(call, text, (size_t)snprintf(text, sizeof text, "%ld", self->found));
}

OL_MODULE({.name = "count", .step = count_primes, .state_size = sizeof(search), .flags = OL_CACHE});
