/* One table for coalescing and the cache. Keys are kept and compared whole, so two different inputs
 * never share a result, whatever their hashes. */
#include <string.h>

#include "engine/state.h"

static uint64_t hash_of(const ol_pool *pool, const share_key *key) {
  hash_key secret = pool->secret;
  secret.low ^= (uint64_t)key->task->number << 16 | key->format;
  return hash_bytes(secret, key->bytes.data, key->bytes.size);
}

static bool equal(const share_key *a, const share_key *b) {
  return a->task == b->task && a->format == b->format && a->bytes.size == b->bytes.size &&
         (a->bytes.size == 0 || memcmp(a->bytes.data, b->bytes.data, a->bytes.size) == 0);
}

/* With the table's share and the allocator's, so that many small entries keep to the limit too. */
static uint64_t cost_of(const entry *self, const kept_outcome *result) {
  return sizeof *self + self->key.bytes.size + result->size + 6 * sizeof(void *);
}

static void remove_entry(ol_pool *pool, entry *self) {
  if (self->run) self->run->entry = NULL;
  if (self->result) {
    pool->cache_entries--;
    pool->cache_bytes -= cost_of(self, self->result);
    kept_release(self->result);
  }
  table_remove(&pool->entries, &self->by_key);
  list_remove(&self->link);
  free(self);
}

static entry *find(ol_pool *pool, const share_key *key, uint64_t hash, bool cached) {
  for (table_link *link = table_chain(&pool->entries, hash); link; link = link->next) {
    entry *found = CONTAINER_OF(link, entry, by_key);
    if (link->hash == hash && !found->run == cached && equal(&found->key, key)) return found;
  }
  return NULL;
}

entry *sharing_find(ol_pool *pool, const share_key *key, bool cached_too, uint64_t *hash) {
  *hash = hash_of(pool, key);
  entry *found = cached_too ? find(pool, key, *hash, true) : NULL;
  if (found && (found->expires == NEVER || os_now() < found->expires)) {
    list_remove(&found->link);
    list_append(&pool->cached, &found->link);
    return found;
  }
  if (found) remove_entry(pool, found);
  return find(pool, key, *hash, false);
}

bool sharing_open(ol_pool *pool, engine_run *run, const share_key *key, uint64_t hash) {
  entry *self = malloc(sizeof *self + key->bytes.size);
  if (!self) return false;
  *self = (entry){.key = {key->task, {self + 1, key->bytes.size}, key->format}, .run = run};
  if (key->bytes.size) memcpy(self + 1, key->bytes.data, key->bytes.size);
  table_add(&pool->entries, &self->by_key, hash);
  list_append(&pool->flights, &self->link);
  run->entry = self;
  return true;
}

void sharing_close(ol_pool *pool, engine_run *run, kept_outcome *result) {
  entry *self = run->entry;
  if (!result || cost_of(self, result) > pool->settings.cache_size) {
    remove_entry(pool, self);
    return;
  }
  pool->cache_entries++;
  pool->cache_bytes += cost_of(self, result);
  while (pool->cache_bytes > pool->settings.cache_size)
    remove_entry(pool, CONTAINER_OF(pool->cached.next, entry, link));
  run->entry = NULL;
  self->run = NULL;
  self->result = kept_retain(result);
  self->expires = add_limits(os_now(), pool->settings.cache_ttl);
  list_remove(&self->link);
  list_append(&pool->cached, &self->link);
}

void sharing_clear(ol_pool *pool) {
  list_move_all(&pool->cached, &pool->flights);
  LIST_EACH (link, &pool->cached) remove_entry(pool, CONTAINER_OF(link, entry, link));
}

void ol_pool_clear_cache(ol_pool *pool) {
  sharing_clear(pool);
  backend *backend = pool->door.backend;
  if (pool->state < POOL_STOPPING && backend->clear_cache) backend->clear_cache(backend);
  loop_update(pool);
}
