#include "channel/arena.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_BITS = 6, SMALLEST = 1 << SMALLEST_BITS };

struct arena_page {
  uint16_t blocks; /* that are taken and lie on it */
  enum __attribute__((packed)) { PAGE_DISCARDED, PAGE_AGING, PAGE_USED } use;
};

static unsigned class_of(size_t size) {
  return size <= SMALLEST ? 0 : 64U - (unsigned)__builtin_clzll(size - 1) - SMALLEST_BITS;
}

size_t arena_block_size(size_t size) { return (size_t)SMALLEST << class_of(size); }

void arena_init(arena *self, channel *channel, unsigned id) {
  *self = (arena){.channel = channel, .id = id};
}

void arena_free(arena *self) {
  for (unsigned i = 0; i < BLOCK_CLASSES; i++) free(self->classes[i].offsets);
  free(self->pages);
  arena_init(self, self->channel, self->id);
}

static bool track_pages(arena *self, size_t count) {
  if (count <= self->page_capacity) return true;
  struct arena_page *pages = realloc(self->pages, 2 * count * sizeof *pages);
  if (!pages) return false;
  memset(pages + self->page_capacity, 0, (2 * count - self->page_capacity) * sizeof *pages);
  self->pages = pages;
  self->page_capacity = 2 * count;
  return true;
}

static bool track_blocks(struct free_blocks *blocks, size_t count) {
  if (count <= blocks->capacity) return true;
  uint32_t *offsets = realloc(blocks->offsets, 2 * count * sizeof *offsets);
  if (!offsets) return false;
  blocks->offsets = offsets;
  blocks->capacity = 2 * count;
  return true;
}

/* Cuts one large block, or one page of small ones, from the top. None spans two segments. */
static bool cut_blocks(arena *self, struct free_blocks *blocks, size_t block_size) {
  uint64_t span = block_size > PAGE ? block_size : PAGE, start = self->top;
  while (start + span > segment_start(segment_of(start) + 1))
    start = segment_start(segment_of(start) + 1);
  size_t count = span / block_size;
  if (!channel_bytes(self->channel, self->id, start, span) ||
      !track_pages(self, (start + span) / PAGE) || !track_blocks(blocks, blocks->total + count))
    return false;
  blocks->total += count;
  while (count--)
    blocks->offsets[blocks->count++] = (uint32_t)((start + count * block_size) / SMALLEST);
  self->top = start + span;
  return true;
}

static void count_block(arena *self, uint64_t offset, size_t block_size, int change) {
  self->taken += (size_t)change;
  for (size_t i = offset / PAGE; i <= (offset + block_size - 1) / PAGE; i++) {
    self->pages[i].blocks = (uint16_t)(self->pages[i].blocks + change);
    self->pages[i].use = PAGE_USED;
  }
}

char *arena_take(arena *self, size_t size, uint64_t *offset) {
  if (class_of(size) >= BLOCK_CLASSES) return NULL;
  struct free_blocks *blocks = &self->classes[class_of(size)];
  if (blocks->count == 0 && !cut_blocks(self, blocks, arena_block_size(size))) return NULL;
  *offset = (uint64_t)blocks->offsets[--blocks->count] * SMALLEST;
  count_block(self, *offset, arena_block_size(size), 1);
  return channel_bytes(self->channel, self->id, *offset, size);
}

void arena_give(arena *self, uint64_t offset, size_t size) {
  struct free_blocks *blocks = &self->classes[class_of(size)];
  blocks->offsets[blocks->count++] = (uint32_t)(offset / SMALLEST);
  count_block(self, offset, arena_block_size(size), -1);
}

bool arena_trim(arena *self) {
  bool aging = false;
  size_t count = self->top / PAGE, run_start = 0;
  for (size_t i = 0; i <= count; i++) {
    struct arena_page *page = i < count && self->pages[i].blocks == 0 ? &self->pages[i] : NULL;
    if (page && page->use == PAGE_AGING) {
      page->use = PAGE_DISCARDED;
      continue;
    }
    if (run_start < i)
      channel_discard(self->channel, self->id, run_start * PAGE, (i - run_start) * PAGE);
    run_start = i + 1;
    if (page && page->use == PAGE_USED) {
      page->use = PAGE_AGING;
      aging = true;
    }
  }
  if (!aging && self->taken == 0) arena_free(self);
  return aging;
}
