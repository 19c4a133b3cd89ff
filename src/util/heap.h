/* An intrusive pairing heap, least key first. It never allocates. A zeroed node is in no heap. */
#ifndef UTIL_HEAP_H
#define UTIL_HEAP_H

#include <stdbool.h>
#include <stdint.h>

typedef struct heap_node {
  uint64_t key;
  struct heap_node *child, *next;
  struct heap_node **place; /* the pointer that leads here */
} heap_node;

typedef struct {
  heap_node *least;
} heap;

static inline bool heap_holds(const heap_node *node) { return node->place; }

void heap_add(heap *self, heap_node *node, uint64_t key);
void heap_remove(heap *self, heap_node *node);

#endif
