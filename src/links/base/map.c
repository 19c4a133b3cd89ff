#include "links/base/map.h"

#include <stdlib.h>

#include "os/os.h"

void map_init(map *self) {
  if (!table_init(&self->table)) out_of_memory();
  /* Without a secret, a map still works; only a page that was made to collide slows it. */
  if (os_random(&self->secret, sizeof self->secret) != 0) self->secret = (hash_key){0};
}

void map_free(map *self) {
  for (size_t i = 0; i <= self->table.mask; i++) {
    for (table_link *link = self->table.buckets[i], *next; link; link = next) {
      next = link->next;
      free(link);
    }
  }
  table_free(&self->table);
}

static map_entry *find(const map *self, span key, uint64_t hash) {
  for (table_link *link = table_chain(&self->table, hash); link; link = link->next) {
    map_entry *entry = (map_entry *)link;
    if (link->hash == hash && strncmp(entry->key, key.data, key.size) == 0 && !entry->key[key.size])
      return entry;
  }
  return NULL;
}

void *map_find(const map *self, span key) {
  return find(self, key, hash_bytes(self->secret, key.data, key.size));
}

void *map_get(map *self, span key, size_t size, bool *added) {
  uint64_t hash = hash_bytes(self->secret, key.data, key.size);
  map_entry *entry = find(self, key, hash);
  if (added) *added = !entry;
  if (entry) return entry;
  entry = allocate(size + key.size + 1);
  entry->key = memcpy((char *)entry + size, key.data, key.size);
  table_add(&self->table, &entry->link, hash);
  return entry;
}
