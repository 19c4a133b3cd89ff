/* Records found by a string. Each starts with a map_entry, and lives as long as its map. */
#ifndef LINKS_BASE_MAP_H
#define LINKS_BASE_MAP_H

#include "links/base/text.h"
#include "util/hash.h"
#include "util/table.h"

typedef struct {
  table_link link;
  const char *key;
} map_entry;

typedef struct {
  table table;
  hash_key secret;
} map;

void map_init(map *self);
void map_free(map *self);
/* NULL if there is none. */
void *map_find(const map *self, span key);
/* Returns the record for `key`, first adding a zeroed one of `size` bytes if there is none. `added`
 * may be NULL. */
void *map_get(map *self, span key, size_t size, bool *added);

#endif
