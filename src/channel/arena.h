/* Hands out blocks of one arena. All the bookkeeping is private to the side that writes it.
 * Blocks come in powers of two, and the last one freed is the first one used again, so busy pools
 * copy into warm pages. The unused half of a block is never touched and costs nothing. */
#ifndef CHANNEL_ARENA_H
#define CHANNEL_ARENA_H

#include "channel/channel.h"

enum { BLOCK_CLASSES = 26 };

typedef struct {
  channel *channel;
  unsigned id;
  uint64_t top; /* everything below has been cut into blocks */
  size_t taken;
  struct free_blocks {
    uint32_t *offsets; /* in units of the smallest block, with room for every block of the class */
    size_t count, total, capacity;
  } classes[BLOCK_CLASSES];
  struct arena_page *pages;
  size_t page_capacity;
} arena;

void arena_init(arena *self, channel *channel, unsigned id);
void arena_free(arena *self);

/* The size of the block that holds `size` bytes. */
size_t arena_block_size(size_t size);
/* NULL without memory. */
char *arena_take(arena *self, size_t size, uint64_t *offset);
/* `size` is any size that has the same block size as the one taken. */
void arena_give(arena *self, uint64_t offset, size_t size);

/* Gives back the pages that have been free since the last trim. True if another trim could give
 * back more. */
bool arena_trim(arena *self);

#endif
