/* Three first-in, first-out lanes, one for each priority, and the rule for whose turn it is. */
#ifndef UTIL_LANES_H
#define UTIL_LANES_H

#include <stdint.h>

#include "util/list.h"

enum { LANE_HIGH, LANE_NORMAL, LANE_LOW, LANES };

/* How often a lane that has a call may be passed over in a row. */
enum { NORMAL_PATIENCE = 32, LOW_PATIENCE = 64 };

/* Chooses among the lanes whose bits are set in `occupied`, which is not 0. `passed` holds a byte
 * for each lane that counts how often it was passed over, and is updated. */
static inline int lanes_choose(unsigned occupied, uint32_t *passed) {
  int chosen = __builtin_ctz(occupied);
  if (occupied == 1U << chosen) {
    *passed = 0;
    return chosen;
  }
  if (occupied >> LANE_NORMAL & 1 && (*passed >> 8 * LANE_NORMAL & 0xff) >= NORMAL_PATIENCE)
    chosen = LANE_NORMAL;
  if (occupied >> LANE_LOW & 1 && (*passed >> 8 * LANE_LOW & 0xff) >= LOW_PATIENCE)
    chosen = LANE_LOW;
  uint32_t next = 0;
  for (int lane = LANE_NORMAL; lane < LANES; lane++)
    if (lane != chosen && occupied >> lane & 1)
      next |= ((*passed >> 8 * lane & 0xff) + 1) << 8 * lane;
  *passed = next;
  return chosen;
}

typedef struct {
  list lists[LANES];
  uint32_t passed;
} lanes;

static inline void lanes_init(lanes *self) {
  for (int lane = 0; lane < LANES; lane++) list_init(&self->lists[lane]);
  self->passed = 0;
}

static inline unsigned lanes_occupied(const lanes *self) {
  unsigned occupied = 0;
  for (int lane = 0; lane < LANES; lane++) occupied |= !list_empty(&self->lists[lane]) << lane;
  return occupied;
}

/* Removes and returns the link whose turn it is among the `allowed` lanes, or NULL. */
static inline list *lanes_shift(lanes *self, unsigned allowed) {
  unsigned occupied = lanes_occupied(self) & allowed;
  return occupied ? list_shift(&self->lists[lanes_choose(occupied, &self->passed)]) : NULL;
}

#endif
