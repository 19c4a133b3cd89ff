#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "channel/arena.h"
#include "channel/mailbox.h"
#include "fixture.h"
#include "os/os.h"
#include "random.h"

static long long resident_bytes(const channel *self) {
  struct stat status;
  CHECK_OK(fstat(self->fd, &status));
  return (long long)status.st_blocks * 512;
}

static bool is_filled(const char *bytes, size_t size, char with) {
  return size == 0 || (bytes[0] == with && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static const size_t sizes[] = {0,        1,       31,      32,       63,
                               64,       65,      4096,    PAGE - 1, PAGE,
                               PAGE + 1, 4 << 20, 5 << 20, 1 << 20,  (4 << 20) + 1,
                               256 << 20};
enum { SIZES = sizeof sizes / sizeof sizes[0] };

static void *send_payloads(void *argument) {
  channel *self = argument;
  arena blocks;
  arena_init(&blocks, self, FIRST_SEAT_ARENA);
  mailbox_sender sender = {.ring = outbox_of(&self->memory->seats[0])};
  for (size_t i = 0; i < SIZES; i++) {
    uint64_t offset;
    char *bytes = arena_take(&blocks, sizes[i] + 1, &offset);
    CHECK(bytes && mailbox_reserve(&sender, 1));
    memset(bytes, (int)i + 1, sizes[i]);
    mailbox_post(&sender, &(message){.size = (uint32_t)sizes[i], .payload.offset = offset});
  }
  arena_free(&blocks);
  return NULL;
}

TEST_WITH(payloads_from_nothing_to_256_mib_arrive_whole, "same_view other_view") {
  channel *self = open_channel(), *reader = self;
  if (strcmp(test_variant(), "other_view") == 0)
    reader = channel_join(dup(self->fd), dup(self->owner_doorbell), 0, dup(self->doorbells[0]));
  CHECK(reader);
  pthread_t thread;
  CHECK_OK(pthread_create(&thread, NULL, send_payloads, self));
  mailbox receiver = outbox_of(&reader->memory->seats[0]);
  for (size_t i = 0; i < SIZES; i++) {
    message got;
    while (!mailbox_receive(&receiver, &got)) usleep(100);
    const char *bytes = channel_bytes(reader, FIRST_SEAT_ARENA, got.payload.offset, got.size);
    CHECK_EQ(got.size, sizes[i]);
    CHECK(bytes && is_filled(bytes, got.size, (char)(i + 1)));
  }
  CHECK_OK(pthread_join(thread, NULL));
  if (reader != self) channel_release(reader);
  channel_release(self);
}

TEST(offsets_and_lengths_out_of_bounds_are_refused) {
  channel *self = open_channel();
  CHECK(channel_bytes(self, ARENA_INPUTS, FIRST_SEGMENT_SIZE - 8, 8));
  CHECK(!channel_bytes(self, ARENA_INPUTS, FIRST_SEGMENT_SIZE - 8, 9));
  CHECK(!channel_bytes(self, ARENA_INPUTS, 8, UINT64_MAX));
  CHECK(!channel_bytes(self, ARENA_INPUTS, ARENA_SIZE, 1));
  CHECK(!channel_bytes(self, ARENA_INPUTS, UINT64_MAX, 2));
  /* Only Linux can seal a file. */
  if (!TEST_POSIX) CHECK_NE(ftruncate(self->fd, 0), 0);
  channel_release(self);
}

TEST(taken_blocks_never_overlap_and_survive_every_trim) {
  channel *self = open_channel();
  arena blocks;
  arena_init(&blocks, self, ARENA_INPUTS);
  enum { HELD = 200 };
  struct {
    char *bytes;
    uint64_t offset;
    size_t size;
  } held[HELD] = {{0}};
  uint64_t random = random_start();
  for (int round = 0; round < 10000; round++) {
    size_t i = random_below(&random, HELD);
    if (held[i].bytes) {
      CHECK(is_filled(held[i].bytes, held[i].size, (char)(i + 1)));
      arena_give(&blocks, held[i].offset, held[i].size);
      held[i].bytes = NULL;
    } else {
      held[i].size = 1 + random_below(&random, UINT64_C(1) << random_below(&random, 19));
      held[i].bytes = arena_take(&blocks, held[i].size, &held[i].offset);
      CHECK(held[i].bytes);
      memset(held[i].bytes, (int)i + 1, held[i].size);
    }
    if (round % 50 == 0) arena_trim(&blocks);
  }
  arena_free(&blocks);
  channel_release(self);
}

TEST(a_burst_is_given_back_while_one_block_stays_taken) {
  channel *self = open_channel();
  arena blocks;
  arena_init(&blocks, self, ARENA_INPUTS);
  enum { COUNT = 20000, SIZE = 1000 };
  static uint64_t offsets[COUNT];
  long long before = resident_bytes(self);
  for (int i = 0; i < COUNT; i++) {
    char *bytes = arena_take(&blocks, SIZE, &offsets[i]);
    CHECK(bytes);
    memset(bytes, 1, SIZE);
  }
  for (int i = 0; i < COUNT; i++)
    if (i != COUNT / 2) arena_give(&blocks, offsets[i], SIZE);
  CHECK(arena_trim(&blocks));
  CHECK_GT(resident_bytes(self), COUNT * SIZE);
  CHECK(!arena_trim(&blocks));
  CHECK_LE(resident_bytes(self), before + PAGE);
  CHECK(is_filled(channel_bytes(self, ARENA_INPUTS, offsets[COUNT / 2], SIZE), SIZE, 1));
  arena_free(&blocks);
  channel_release(self);
}
