/* What the files of the worker share among themselves. */
#ifndef WORKER_STATE_H
#define WORKER_STATE_H

#include "channel/arena.h"
#include "channel/mailbox.h"
#include "channel/queue.h"
#include "channel/spinner.h"
#include "util/spares.h"
#include "worker/worker.h"

/* Bytes on their way to the owner. */
typedef struct {
  char *block; /* in the arena, or NULL while `small` is enough */
  uint64_t offset;
  size_t block_size, size;
  alignas(max_align_t) char small[INLINE_BYTES];
} output;

typedef enum {
  HELD_UNSTARTED, /* a directed call, in `directed` */
  HELD_STEPPING,
  HELD_RUNNABLE,  /* in `fresh` or `seasoned` */
  HELD_WAITING,   /* for worker_wake or worker_finish */
  HELD_BLOCKED,   /* behind a slow reader */
  HELD_CANCELLED, /* in `cancelled` */
  HELD_TOLD       /* the runtime knows, and will finish it */
} held_phase;

typedef struct {
  held_call public;
  worker *worker;
  slot *slot; /* NULL for the call that set-up gets */
  call_ref ref;
  list link;
  held_phase phase;
  uint8_t flags;
  bool begun, sliced, parked, woken;
  int failure; /* what ol_fail or a failed ol_reply left; `output` is then its message */
  uint64_t started;
  size_t unread; /* the cost of its partial results that the reader has not taken */
  char *content_type;
  output output;
} held;

typedef enum {
  WORKER_LOADING,
  WORKER_SERVING,
  WORKER_RETIRING, /* takes nothing from the queue */
  WORKER_RETIRED,  /* and has said so */
  WORKER_STOPPING, /* leaves once it holds nothing */
  WORKER_LEFT
} worker_phase;

struct worker {
  channel *channel;
  channel_memory *memory;
  const channel_settings *settings;
  seat *seat;
  unsigned index;
  const worker_runtime *runtime;
  void *context;

  worker_phase phase;
  bool loaded, in_turn;
  mailbox inbox;
  mailbox_sender outbox;
  arena arena;
  bool freed_block;
  size_t unread_bytes; /* in blocks that the owner has not consumed */

  held **by_slot;
  held *stepping; /* NULL again if the step finished the call */
  spares spares;
  uint64_t claims, releases, plain, sliced, counted_calls;
  bool opening; /* a call that must run alone is running */
  list directed, cancelled;
  /* Calls that have had no slice yet take every second turn, so short ones finish early. */
  list fresh, seasoned;
  bool fresh_was_last, slice_is_owed;
  uint8_t declared[MOST_TASKS / 8];

  spinner spinner;
  uint64_t typical_run;
  bool must_look_again; /* something waits for which no doorbell will ring */
  bool owes_ring;       /* for a result in the owner's quiet time */
  bool has_dozed, listening;
  int joined_set; /* or -1 */
  void (*on_work)(void *context);
  void *on_work_context;
};

static inline held *held_of(const held_call *call) { return CONTAINER_OF(call, held, public); }
static inline uint64_t held_count(const worker *self) { return self->claims - self->releases; }

/* worker.c */

/* Every held call must be able to send its result, and the worker its last words. */
bool reserve_messages(worker *self);
void post(worker *self, message *message);
/* Tells the driver, unless a turn is under way. */
void announce_work(worker *self);

/* output.c */

extern const struct ol_call_methods call_methods;
void output_clear(worker *self, output *out);
/* Moves the bytes into a message. */
int output_seal(worker *self, output *out, const char *content_type, message *message);
/* Posts a message with a copy of `bytes`. */
int post_bytes(worker *self, message *message, ol_bytes bytes);
void reclaim_output(void *context, const message *message);

/* calls.c */

bool has_room(const worker *self);
/* Memory for a call, with its result's place in the outbox reserved; or NULL. */
held *held_prepare(worker *self);
/* Fills a prepared call from the slot that was just claimed. */
void held_adopt(worker *self, held *call, call_ref ref);
void held_begin(worker *self, held *call, uint64_t now);
void held_park(worker *self, held *call, bool parked);
void held_free(worker *self, held *call);

static inline bool held_is_cancelled(const held *call) {
  return call->slot && atomic_load_explicit(&call->slot->cancelled, memory_order_relaxed);
}

/* inbox.c */

void read_inbox(worker *self);

/* turn.c */

bool may_claim(const worker *self);

/* rest.c */

/* Waits for work as cheaply as it can. True if the turn should go on. */
bool rest(worker *self, uint64_t now, turn_result *result);
void end_rest(worker *self);
/* Blocks inside a task until the inbox may have a message. */
void await_inbox(worker *self);

#endif
