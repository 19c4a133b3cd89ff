#include <string.h>

#include "random.h"
#include "util/hash.h"
#include "util/heap.h"
#include "util/table.h"

enum { COUNT = 5000 };

TEST(a_heap_gives_the_least_key_through_any_adds_and_removals) {
  enum { NODES = 300 };
  static heap_node nodes[NODES];
  heap timers = {0};
  uint64_t random = random_start();
  for (int round = 0; round < 20000; round++) {
    heap_node *node = &nodes[random_below(&random, NODES)];
    if (timers.least && round % 5 == 0) node = timers.least;
    if (heap_holds(node))
      heap_remove(&timers, node);
    else
      heap_add(&timers, node, random_below(&random, 1000));
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < NODES; i++)
      if (heap_holds(&nodes[i]) && nodes[i].key < least) least = nodes[i].key;
    CHECK((timers.least ? timers.least->key : UINT64_MAX) == least);
  }
}

static bool holds(const table *self, const table_link *wanted) {
  const table_link *link = table_chain(self, wanted->hash);
  while (link && link != wanted) link = link->next;
  return link;
}

TEST(a_table_keeps_its_links_as_it_grows_and_shrinks) {
  static table_link links[COUNT];
  table self;
  CHECK(table_init(&self));
  uint64_t random = random_start();
  for (int i = 0; i < COUNT; i++) table_add(&self, &links[i], random_below(&random, 4 * COUNT));
  size_t largest = self.mask;
  for (int i = 0; i < COUNT; i++) {
    CHECK(holds(&self, &links[i]));
    table_remove(&self, &links[i]);
    CHECK(!holds(&self, &links[i]));
  }
  CHECK_LT(self.mask, largest);
  table_free(&self);
}

TEST(the_hash_depends_on_every_byte_the_length_and_the_key) {
  char bytes[40] = {0};
  for (size_t size = 1; size < sizeof bytes; size++) {
    uint64_t plain = hash_bytes((hash_key){1, 2}, bytes, size);
    CHECK(plain != hash_bytes((hash_key){1, 2}, bytes, size - 1));
    CHECK(plain != hash_bytes((hash_key){1, 3}, bytes, size));
    for (size_t i = 0; i < size; i++) {
      bytes[i] = 1;
      CHECK(plain != hash_bytes((hash_key){1, 2}, bytes, size));
      bytes[i] = 0;
    }
  }
}
