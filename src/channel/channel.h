/* One process's view of a pool's shared memory: the control area, the arenas and the doorbells.
 * Threads of one process share a view. */
#ifndef CHANNEL_CHANNEL_H
#define CHANNEL_CHANNEL_H

#include "channel/layout.h"

/* An arena is a range of the memory that one side writes payloads to. It is mapped on demand, in
 * segments that double in size, so address space follows use and no mapping ever moves. */
enum { ARENA_INPUTS, ARENA_CONSTANTS, FIRST_SEAT_ARENA };
enum { SEGMENTS = 14 };
#define FIRST_SEGMENT_SIZE (UINT64_C(4) << 20)
#define ARENA_SIZE (FIRST_SEGMENT_SIZE << SEGMENTS)

static inline unsigned segment_of(uint64_t offset) {
  return 63U - (unsigned)__builtin_clzll(offset / FIRST_SEGMENT_SIZE + 1);
}
static inline uint64_t segment_start(unsigned segment) {
  return (FIRST_SEGMENT_SIZE << segment) - FIRST_SEGMENT_SIZE;
}

typedef struct {
  channel_memory *memory;
  channel_settings settings; /* a private copy, which no worker can spoil */
  int fd, owner_doorbell;
  int *doorbells; /* for each seat, or -1 */
  bool is_owner;
  _Atomic int references;
  _Atomic(char *) (*segments)[SEGMENTS];
} channel;

/* Both return NULL and set errno on failure. channel_join takes over its descriptors. */
channel *channel_create(const channel_settings *settings);
channel *channel_join(int fd, int owner_doorbell, unsigned seat, int doorbell);

channel *channel_retain(channel *self);
void channel_release(channel *self);

/* The address of `size` bytes in an arena. NULL if they are out of bounds or cannot be mapped. */
char *channel_bytes(channel *self, unsigned arena, uint64_t offset, uint64_t size);
void channel_discard(channel *self, unsigned arena, uint64_t offset, uint64_t size);

/* A seat's doorbell, made on first use and kept. Returns -1 and sets errno on failure. */
int channel_doorbell(channel *self, unsigned seat);
/* Makes a seat ready for a new worker. Returns -1 and sets errno on failure. */
int channel_open_seat(channel *self, unsigned seat, uint64_t generation);
/* Gives back all that a worker, now gone, has left behind. */
void channel_clear_seat(channel *self, unsigned index);

#endif
