#include "channel/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/os.h"

static size_t control_size(unsigned seats) { return sizeof(channel_memory) + seats * sizeof(seat); }

/* The control area has the place of one more arena, in front. */
static uint64_t arena_start(unsigned arena) { return (arena + 1) * ARENA_SIZE; }

static channel *new_view(int fd, int owner_doorbell) {
  channel *self = malloc(sizeof *self);
  if (self) {
    *self = (channel){.fd = fd, .owner_doorbell = owner_doorbell, .references = 1};
    return self;
  }
  if (fd >= 0) close(fd);
  if (owner_doorbell >= 0) close(owner_doorbell);
  return NULL;
}

static bool map_view(channel *self) {
  unsigned seats = self->settings.seats;
  self->doorbells = malloc(seats * sizeof(int));
  if (!self->doorbells) return false;
  for (unsigned i = 0; i < seats; i++) self->doorbells[i] = -1;
  self->segments = calloc(FIRST_SEAT_ARENA + seats, sizeof *self->segments);
  if (self->segments) self->memory = os_memory_map(self->fd, 0, control_size(seats), true);
  return self->memory;
}

static channel *give_up(channel *self) {
  int cause = errno;
  channel_release(self);
  errno = cause;
  return NULL;
}

channel *channel_create(const channel_settings *settings) {
  channel *self = new_view(-1, -1);
  if (!self) return NULL;
  self->is_owner = true;
  self->settings = *settings;
  self->settings.magic = CHANNEL_MAGIC;
  self->fd = os_memory_create(arena_start(FIRST_SEAT_ARENA + settings->seats));
  if (self->fd >= 0) self->owner_doorbell = os_doorbell_create();
  if (self->owner_doorbell < 0 || !map_view(self)) return give_up(self);
  self->memory->settings = self->settings;
  return self;
}

channel *channel_join(int fd, int owner_doorbell, unsigned seat, int doorbell) {
  channel *self = new_view(fd, owner_doorbell);
  if (self) {
    channel_settings *settings = &self->settings;
    if (pread(fd, settings, sizeof *settings, 0) != sizeof *settings ||
        settings->magic != CHANNEL_MAGIC || seat >= settings->seats) {
      errno = EPROTO;
    } else if (map_view(self)) {
      self->doorbells[seat] = doorbell;
      return self;
    }
  }
  close(doorbell);
  return self ? give_up(self) : NULL;
}

channel *channel_retain(channel *self) {
  atomic_fetch_add(&self->references, 1);
  return self;
}

void channel_release(channel *self) {
  if (atomic_fetch_sub(&self->references, 1) != 1) return;
  unsigned seats = self->settings.seats;
  for (unsigned arena = 0; self->segments && arena < FIRST_SEAT_ARENA + seats; arena++)
    for (unsigned i = 0; i < SEGMENTS; i++)
      if (self->segments[arena][i])
        os_memory_unmap(self->segments[arena][i], FIRST_SEGMENT_SIZE << i);
  for (unsigned i = 0; self->doorbells && i < seats; i++)
    if (self->doorbells[i] >= 0) close(self->doorbells[i]);
  if (self->memory) os_memory_unmap(self->memory, control_size(seats));
  if (self->fd >= 0) close(self->fd);
  if (self->owner_doorbell >= 0) close(self->owner_doorbell);
  free(self->segments);
  free(self->doorbells);
  free(self);
}

static char *map_segment(channel *self, unsigned arena, unsigned segment) {
  /* A worker process cannot spoil an input that another worker will read. */
  bool writable = self->is_owner || arena >= FIRST_SEAT_ARENA;
  size_t size = FIRST_SEGMENT_SIZE << segment;
  char *mine = os_memory_map(self->fd, arena_start(arena) + segment_start(segment), size, writable);
  char *theirs = NULL;
  if (!mine || atomic_compare_exchange_strong(&self->segments[arena][segment], &theirs, mine))
    return mine;
  os_memory_unmap(mine, size);
  return theirs;
}

char *channel_bytes(channel *self, unsigned arena, uint64_t offset, uint64_t size) {
  if (offset >= segment_start(SEGMENTS)) return NULL;
  unsigned segment = segment_of(offset);
  if (size > segment_start(segment + 1) - offset) return NULL;
  char *base = atomic_load(&self->segments[arena][segment]);
  if (!base) base = map_segment(self, arena, segment);
  return base ? base + (offset - segment_start(segment)) : NULL;
}

void channel_discard(channel *self, unsigned arena, uint64_t offset, uint64_t size) {
  os_memory_discard(self->fd, arena_start(arena) + offset, size);
}

int channel_doorbell(channel *self, unsigned seat) {
  if (self->doorbells[seat] < 0) self->doorbells[seat] = os_doorbell_create();
  return self->doorbells[seat];
}

int channel_open_seat(channel *self, unsigned seat, uint64_t generation) {
  if (channel_doorbell(self, seat) < 0) return -1;
  self->memory->seats[seat].generation = generation;
  return 0;
}

void channel_clear_seat(channel *self, unsigned index) {
  os_memory_zero(self->fd, control_size(index), &self->memory->seats[index], sizeof(seat));
  channel_discard(self, FIRST_SEAT_ARENA + index, 0, ARENA_SIZE);
}
