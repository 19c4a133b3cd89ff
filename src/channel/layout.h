/* What lies in the shared memory. It holds no lock and no pointer, and all zeros is a valid, empty
 * state. docs/architecture.md explains the protocol.
 *
 * Atomics without a stated order are sequentially consistent. Sleeping relies on that: one side
 * publishes work and then reads the other's flag, the other sets its flag and then looks for work,
 * so at least one of them notices. */
#ifndef CHANNEL_LAYOUT_H
#define CHANNEL_LAYOUT_H

#include <offloop.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "util/lanes.h"

/* Changes with this file, so that a worker program of another version refuses to join. */
#define CHANNEL_MAGIC UINT64_C(0x6f66666c6f6f7002)

enum {
  CACHE_LINE = 64,
  PAGE = 1 << 16, /* a multiple of every page size in use */
  RING_SIZE = OL_CHANNEL_CAPACITY,
  SLOTS = 2 * RING_SIZE, /* the queue takes at most 3/4, so a directed call finds one */
  INBOX_SIZE = 1024,
  OUTBOX_SIZE = RING_SIZE,
  INLINE_BYTES = 32,
  MOST_TASKS = 1 << 16,
  /* A reload doubles the workers for a while, and those that leave take a moment to go. */
  MOST_SEATS = 2 * OL_MAX_WORKERS + 2,
  SEAT_WORDS = (MOST_SEATS + 63) / 64
};

/* Bytes and their closing NUL lie here if they fit, and otherwise in the sender's arena. */
typedef union {
  char bytes[INLINE_BYTES];
  struct {
    uint64_t offset, block_size;
  };
} payload;

typedef enum {
  SLOT_FREE,
  SLOT_QUEUED,  /* the owner made it so; a worker claims it, or the owner recalls it */
  SLOT_RUNNING, /* the holder may be inside its task */
  SLOT_PARKED,  /* the holder has it between two slices */
  SLOT_DONE,    /* the holder's last message about it is on the way */
  SLOT_DOOMED   /* the owner is stopping the holder, which must claim nothing more */
} slot_phase;

enum {
  CALL_MARKED = 1,   /* queued before the owner knew the task's declaration */
  CALL_STREAMED = 2, /* partial results are wanted */
  CALL_SHARED = 4,   /* other calls, or the cache, may get the result too */
  CALL_OPENING = 8   /* runs alone, before the worker's first ordinary call */
};

/* One call. The owner fills it while it is free; a worker reads it after claiming it. */
typedef struct {
  /* Generation, holder and phase; see slot_state. */
  alignas(CACHE_LINE) _Atomic uint64_t state;
  /* When it was submitted, and from its first step on, when that began. Relaxed: others read it
   * only to judge how long it has waited or run. */
  _Atomic uint64_t since;
  uint32_t size;
  uint16_t task;
  uint8_t format, flags;
  /* Relaxed: the owner sets it and the holder polls it. It guards no other data. */
  _Atomic uint32_t cancelled;
  /* Relaxed likewise: the holder sets it to ask for one more grace, and the owner takes it. */
  _Atomic uint32_t wants_grace;
  payload input;
} slot;

typedef enum {
  /* From a worker. */
  MESSAGE_DECLARE,     /* the payload names a task; `format` has its flags, `status` is sliced */
  MESSAGE_READY,       /* every task is declared */
  MESSAGE_LOAD_FAILED, /* the payload is the error */
  MESSAGE_RESULT,
  MESSAGE_PARTIAL,
  MESSAGE_RETURN, /* a marked call, for admission */
  MESSAGE_NOTE,
  MESSAGE_RETIRED, /* it takes no more from the queue, and waits for MESSAGE_STOP */
  MESSAGE_LEFT,    /* its last message */
  /* From the owner. */
  MESSAGE_CALL, /* a call for this worker alone */
  MESSAGE_CANCEL,
  MESSAGE_CREDIT, /* the reader has taken `size` worth of partial results */
  MESSAGE_TRIM,   /* give unused memory back */
  MESSAGE_LOOK,   /* the generation has changed */
  MESSAGE_STOP
} message_type;

/* Names one use of a slot. */
typedef struct {
  uint32_t generation;
  uint16_t slot;
} call_ref;

typedef struct __attribute__((packed, aligned(4))) message {
  uint8_t type, format;
  uint8_t status : 7;      /* negated */
  uint8_t freed_block : 1; /* since its last message, the sender has freed one that it never sent */
  uint8_t type_size;       /* of the content type, which follows the payload's NUL */
  uint16_t slot;
  uint16_t generation; /* its low bits */
  uint32_t size;
  union {
    struct {
      uint64_t started, finished;
    };
    struct {
      int64_t timeout, concurrency;
    };
    uint32_t whole_generation;
  };
  payload payload;
} message;

typedef struct {
  /* The sender writes it last, to publish `body`. See mailbox.c. */
  alignas(CACHE_LINE) _Atomic uint32_t stamp;
  message body;
} mailbox_cell;

/* A worker's place in the channel. The owner zeroes it before each new worker. */
typedef struct {
  alignas(4096) uint64_t generation; /* of the code; fixed before the worker starts */
  /* Set by the worker before it waits on its doorbell; cleared by whoever rings, or by itself. */
  alignas(CACHE_LINE) _Atomic uint32_t listening;
  /* Written by the worker, relaxed: the others only balance load and count with them. */
  alignas(CACHE_LINE) _Atomic uint64_t claims;
  _Atomic uint64_t releases, directed_claims;
  _Atomic uint32_t sliced, ready, full;
  /* Written by the receiver, with release, once it has finished with a message's payload. */
  alignas(CACHE_LINE) _Atomic uint64_t inbox_consumed;
  alignas(CACHE_LINE) _Atomic uint64_t outbox_consumed;
  mailbox_cell inbox[INBOX_SIZE], outbox[OUTBOX_SIZE];
} seat;

/* Bytes in the arena of constants. */
typedef struct {
  uint64_t offset, size;
} constant;

/* Fixed before the first worker starts. */
typedef struct {
  uint64_t magic;
  uint32_t seats, cpus;
  uint64_t slice, max_sliced, calls_per_worker, max_tasks;
  int32_t nice;
  bool shares_loop;
  constant worker_data;
} channel_settings;

/* One bit for each seat. See presence.h. */
typedef enum { SET_PRESENT, SET_ASLEEP, SET_DOZING, SET_SPARE, SET_SPINNING } seat_set;

typedef struct {
  channel_settings settings;
  /* The owner changes it at a reload. Only workers of this generation claim from the rings. */
  _Atomic uint64_t generation;
  /* See presence_note_depth. Relaxed: it only chooses how to wait. */
  _Atomic bool deep;
  /* Set by the owner before its loop waits; cleared by whoever rings, or by itself. */
  alignas(CACHE_LINE) _Atomic uint32_t owner_listening;
  /* A result from before this time need not ring: the owner has set a timer, and comes by itself.
   * It writes this before `owner_listening`. */
  _Atomic uint64_t quiet_until;
  alignas(CACHE_LINE) _Atomic uint64_t resting[SEAT_WORDS][SET_SPINNING];
  /* Apart from the other sets, because it changes with every call. */
  alignas(CACHE_LINE) _Atomic uint64_t spinning[SEAT_WORDS];
  /* Anyone moves a head past an entry whose call is no longer queued. */
  alignas(CACHE_LINE) _Atomic uint64_t heads[LANES];
  /* For lanes_choose. Relaxed: a lost update only shifts a turn. */
  _Atomic uint32_t passed;
  /* Written by the owner. See queue.c. */
  alignas(CACHE_LINE) _Atomic uint64_t rings[LANES][RING_SIZE];
  slot slots[SLOTS];
  /* The owner writes one before it queues the first call of that task. */
  constant task_names[MOST_TASKS];
  seat seats[];
} channel_memory;

_Static_assert(sizeof(slot) == CACHE_LINE, "a call crosses between cores as one line");
_Static_assert(sizeof(mailbox_cell) == CACHE_LINE, "a message crosses between cores as one line");

static inline uint64_t slot_state(uint32_t generation, unsigned holder, slot_phase phase) {
  return (uint64_t)generation << 32 | holder << 8 | phase;
}
static inline slot_phase phase_of(uint64_t state) { return (slot_phase)(state & 0xff); }
static inline unsigned holder_of(uint64_t state) { return (uint32_t)state >> 8; }

/* The bytes that a message's payload takes, with both NULs. */
static inline size_t payload_span(size_t size, size_t type_size) {
  return size + 1 + (type_size ? type_size + 1 : 0);
}

/* A streamed call pauses once this much of its partial results is unread. Small ones count for
 * more than their size, which bounds their number too. */
enum { STREAM_WINDOW = 256 << 10 };
static inline size_t partial_cost(size_t size) {
  return size > STREAM_WINDOW / 64 ? size : STREAM_WINDOW / 64;
}

#endif
