/* Swapping the code. Workers of the new generation load it and stand by. When all are ready, one
 * store gives them the queue, and the old ones finish what they hold and leave. */
#include "local/state.h"

static void retire_generation(local *self, uint64_t generation) {
  MEMBERS_EACH (each, self)
    if (each->launch.generation == generation) member_dismiss(each);
  if (self->launcher->discard) self->launcher->discard(self->launcher, generation);
}

void reload_abort(local *self) {
  if (self->candidate) retire_generation(self, self->candidate);
  self->candidate = 0;
}

void reload_begin(backend *base, uint64_t generation) {
  local *self = local_of(base);
  reload_abort(self);
  ol_error error = {""};
  launcher *launcher = self->launcher;
  if (launcher->prepare && launcher->prepare(launcher, generation, &error) != 0) {
    outcome failure = outcome_failure(OL_EMODULE, error.message);
    pool_load_failed(self->pool, generation, &failure);
    return;
  }
  self->candidate = generation;
  self->candidate_deaths = 0;
  supervisor_adjust(self);
}

static void switch_over(local *self) {
  uint64_t old = self->generation;
  self->generation = self->candidate;
  self->candidate = 0;
  atomic_store(&self->memory->generation, self->generation);
  retire_generation(self, old);
  MEMBERS_EACH (each, self) {
    if (each->launch.generation != self->generation || each->phase != MEMBER_READY) continue;
    member_set_phase(each, MEMBER_READY);
    member_tell(each, &(message){.type = MESSAGE_LOOK});
  }
  supervisor_on_loaded(self);
}

static uint64_t count_candidates(local *self, member_phase phase) {
  uint64_t count = 0;
  MEMBERS_EACH (each, self)
    count += each->launch.generation == self->candidate && each->phase == phase;
  return count;
}

bool reload_adjust(local *self) {
  if (!self->candidate) return true;
  uint64_t ready = count_candidates(self, MEMBER_READY);
  uint64_t starting = count_candidates(self, MEMBER_STARTING);
  if (ready > 0 && starting == 0) {
    switch_over(self);
    return true;
  }
  uint64_t wanted = self->target > 0 ? self->target : 1;
  while (ready == 0 && starting < wanted && member_launch(self, self->candidate)) starting++;
  return starting > 0;
}
