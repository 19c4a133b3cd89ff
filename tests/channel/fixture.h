#ifndef CHANNEL_TEST_FIXTURE_H
#define CHANNEL_TEST_FIXTURE_H

#include "channel/channel.h"
#include "harness.h"

enum { SEATS = 4 };

static inline channel *open_channel(void) {
  channel *self = channel_create(&(channel_settings){.seats = SEATS});
  CHECK(self);
  for (unsigned seat = 0; seat < SEATS; seat++) CHECK_OK(channel_open_seat(self, seat, 1));
  return self;
}

#endif
