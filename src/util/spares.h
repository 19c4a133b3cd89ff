/* Keeps a few freed objects of one size for reuse, because malloc shows on the path of a call. */
#ifndef UTIL_SPARES_H
#define UTIL_SPARES_H

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
enum { MOST_SPARES = 0 }; /* so that a use after free is seen */
#else
enum { MOST_SPARES = 1024 };
#endif

typedef struct {
  void *first;
  int count;
} spares;

/* Like malloc. */
static inline void *spares_take(spares *self, size_t size) {
  void *object = self->first;
  if (!object) return malloc(size);
  self->first = *(void **)object;
  self->count--;
  return object;
}

static inline void spares_give(spares *self, void *object) {
  if (self->count >= MOST_SPARES) {
    free(object);
    return;
  }
  *(void **)object = self->first;
  self->first = object;
  self->count++;
}

static inline void spares_free(spares *self) {
  while (self->first) free(spares_take(self, 1));
}

#endif
