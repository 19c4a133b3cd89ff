#include "util/heap.h"

#include <stddef.h>

static void put(heap_node **place, heap_node *node) {
  *place = node;
  if (node) node->place = place;
}

/* Joins two trees, either of which may be NULL. On equal keys `a` stays in front. */
static heap_node *meld(heap_node *a, heap_node *b) {
  if (!a || !b) return a ? a : b;
  heap_node *parent = b->key < a->key ? b : a, *child = parent == a ? b : a;
  put(&child->next, parent->child);
  put(&parent->child, child);
  parent->next = NULL;
  return parent;
}

static heap_node *meld_siblings(heap_node *sibling) {
  heap_node *pairs = NULL, *tree = NULL;
  while (sibling) {
    heap_node *second = sibling->next, *rest = second ? second->next : NULL;
    heap_node *pair = meld(second, sibling);
    pair->next = pairs;
    pairs = pair;
    sibling = rest;
  }
  while (pairs) {
    heap_node *pair = pairs;
    pairs = pair->next;
    pair->next = NULL;
    tree = meld(tree, pair);
  }
  return tree;
}

void heap_add(heap *self, heap_node *node, uint64_t key) {
  *node = (heap_node){.key = key};
  put(&self->least, meld(self->least, node));
}

void heap_remove(heap *self, heap_node *node) {
  put(node->place, node->next);
  put(&self->least, meld(self->least, meld_siblings(node->child)));
  node->place = NULL;
}
