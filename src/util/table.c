#include "util/table.h"

#include <stdlib.h>

enum { FEWEST_BUCKETS = 64 };

static bool resize(table *self, size_t size) {
  table_link **buckets = calloc(size, sizeof(table_link *));
  if (!buckets) return false;
  for (size_t i = 0; self->buckets && i <= self->mask; i++) {
    for (table_link *link = self->buckets[i], *next; link; link = next) {
      next = link->next;
      link->next = buckets[link->hash & (size - 1)];
      buckets[link->hash & (size - 1)] = link;
    }
  }
  free(self->buckets);
  self->buckets = buckets;
  self->mask = size - 1;
  return true;
}

bool table_init(table *self) {
  *self = (table){0};
  return resize(self, FEWEST_BUCKETS);
}

void table_free(table *self) {
  free(self->buckets);
  *self = (table){0};
}

void table_add(table *self, table_link *link, uint64_t hash) {
  if (self->count++ > self->mask) resize(self, 2 * (self->mask + 1));
  link->hash = hash;
  link->next = self->buckets[hash & self->mask];
  self->buckets[hash & self->mask] = link;
}

void table_remove(table *self, table_link *link) {
  table_link **place = &self->buckets[link->hash & self->mask];
  while (*place != link) place = &(*place)->next;
  *place = link->next;
  size_t size = self->mask + 1;
  if (--self->count < size / 16 && size > (size_t)16 * FEWEST_BUCKETS) resize(self, size / 4);
}
