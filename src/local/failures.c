/* Workers that do not last. One that dies at work is replaced at once; only those that fail while
 * starting, or end again and again without a call, make the supervisor wait. */
#include "local/state.h"

#define LONGEST_WAIT (5 * SECOND)
#define WAIT_AFTER_DEATH (5 * MILLISECOND)
#define WAIT_AFTER_LOAD_ERROR (100 * MILLISECOND)
#define SHORT_LIFE SECOND

/* Deaths in a row before waiting calls fail. Code that has loaded before gets more chances, since
 * then the cause is more likely outside it. */
enum { DEATHS_OF_NEW_CODE = 3, DEATHS_OF_PROVEN_CODE = 9, FREE_FLAPS = 3 };

/* Workers that were started together and fail together count once. */
static void back_off(backoff *self, uint64_t first_wait) {
  uint64_t now = os_now();
  if (now < self->until) return;
  uint64_t wait = first_wait << (self->failures < 16 ? self->failures : 16);
  self->until = now + (wait < LONGEST_WAIT ? wait : LONGEST_WAIT);
  self->failures++;
}

static bool has_member(local *self, member_phase latest) {
  MEMBERS_EACH (each, self)
    if (each->launch.generation == self->generation && each->phase >= latest &&
        each->phase <= MEMBER_READY)
      return true;
  return false;
}

void failures_fail_queue(local *self) {
  self->must_fail_queue = false;
  if (!self->failure || has_member(self, MEMBER_READY)) return;
  self->load_is_awaited = false;
  self->target = self->settings->min_workers;
  pool_load_failed(self->pool, self->generation, &self->failure->outcome);
}

void failures_on_failed_start(local *self, uint64_t generation, const outcome *failure,
                              bool certain) {
  if (generation != self->generation) {
    if (generation != self->candidate ||
        (!certain && ++self->candidate_deaths < DEATHS_OF_NEW_CODE))
      return;
    reload_abort(self);
    pool_load_failed(self->pool, generation, failure);
    return;
  }
  back_off(&self->starting, certain ? WAIT_AFTER_LOAD_ERROR : WAIT_AFTER_DEATH);
  unsigned chances = self->has_loaded ? DEATHS_OF_PROVEN_CODE : DEATHS_OF_NEW_CODE;
  if (!certain && (self->starting.failures < chances || has_member(self, MEMBER_STARTING))) return;
  kept_outcome *kept = outcome_keep(failure);
  if (!kept) return;
  kept_release(self->failure);
  self->failure = kept;
  failures_fail_queue(self);
}

void failures_on_early_end(local *self, const member *member) {
  bool had_calls = atomic_load(&seat_of(member)->claims) > 0;
  if (had_calls || os_now() - member->born > SHORT_LIFE)
    self->flapping.failures = 0;
  else if (self->flapping.failures < FREE_FLAPS)
    self->flapping.failures++;
  else
    back_off(&self->flapping, WAIT_AFTER_DEATH);
}
