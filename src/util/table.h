/* An intrusive hash table with chains. Callers hash and compare their own keys. */
#ifndef UTIL_TABLE_H
#define UTIL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct table_link {
  struct table_link *next;
  uint64_t hash;
} table_link;

typedef struct {
  table_link **buckets;
  size_t mask, count;
} table;

/* False without memory. */
bool table_init(table *self);
/* Frees the buckets, not the entries. */
void table_free(table *self);

/* Never fails: without memory to grow, the chains get longer. */
void table_add(table *self, table_link *link, uint64_t hash);
void table_remove(table *self, table_link *link);

/* The chain that holds every link with this hash, among others. */
static inline table_link *table_chain(const table *self, uint64_t hash) {
  return self->buckets[hash & self->mask];
}

#endif
