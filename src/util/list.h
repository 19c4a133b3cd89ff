/* An intrusive, circular, doubly linked list. A head and a detached link both point to
 * themselves. */
#ifndef UTIL_LIST_H
#define UTIL_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

typedef struct list {
  struct list *next, *previous;
} list;

/* The body may remove the current link, and no other. */
#define LIST_EACH(link, head)                                                                      \
  for (list * (link) = (head)->next, *link##_next = (link)->next; (link) != (head);                \
       (link) = link##_next, link##_next = (link)->next)

static inline void list_init(list *link) { link->next = link->previous = link; }

static inline bool list_empty(const list *head) { return head->next == head; }

/* Puts `link` before `position`, so at the end if that is the head. */
static inline void list_append(list *position, list *link) {
  link->next = position;
  link->previous = position->previous;
  link->previous->next = link;
  position->previous = link;
}

static inline void list_remove(list *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
  list_init(link);
}

/* Removes and returns the first link, or NULL. */
static inline list *list_shift(list *head) {
  list *first = head->next;
  if (first == head) return NULL;
  head->next = first->next;
  first->next->previous = head;
  list_init(first);
  return first;
}

/* Moves all of `from` to the end of `to`. */
static inline void list_move_all(list *to, list *from) {
  if (list_empty(from)) return;
  from->next->previous = to->previous;
  to->previous->next = from->next;
  from->previous->next = to;
  to->previous = from->previous;
  list_init(from);
}

#endif
