/* What remote mode needs of a pool, on the caller's side and on the machine's. */
#include "engine/state.h"

unsigned run_sharing(run *public, ol_bytes *key) {
  const engine_run *self = engine_of(public);
  if (!self->entry) return 0;
  *key = self->entry->key.format == KEY_GIVEN ? self->entry->key.bytes : (ol_bytes){0};
  return self->stores ? OL_CACHE : OL_COALESCE;
}

void run_was_shared(ol_pool *pool, run *public, ol_source source) {
  engine_run *self = engine_of(public);
  if (list_empty(&self->calls) || first_call(self)->source != OL_COMPUTED) return;
  first_call(self)->source = (uint8_t)source;
  if (source == OL_CACHED)
    COUNT(pool, self->task, cached);
  else
    COUNT(pool, self->task, coalesced);
}

int64_t pool_free_places(ol_pool *pool) {
  uint64_t sent = pool->live_runs + pool->abandoned_runs - pool->gated_runs;
  return (int64_t)pool->door.backend->capacity(pool->door.backend, true) - (int64_t)sent;
}

bool pool_recall(ol_pool *pool, ol_id id) {
  call *found = call_find_waiting(pool, id);
  bool recalled = found && found->run->place == RUN_SENT && run_recall(pool, found->run);
  if (recalled) ol_cancel(pool, id);
  return recalled;
}

void pool_withdraw(ol_pool *pool, ol_id id, uint64_t allowance) {
  call *found = call_find_waiting(pool, id);
  if (!found) return;
  found->timeout = allowance;
  ol_abandon(pool, id);
}
