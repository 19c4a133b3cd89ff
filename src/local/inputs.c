/* Where the inputs of runs lie: small ones in the run itself, others in the owner's arena. */
#include <string.h>

#include "local/state.h"

char *lend_input(backend *base, size_t size) {
  local *self = local_of(base);
  if (self->loan.bytes) {
    arena_give(&self->inputs, self->loan.offset, self->loan.size);
    schedule_trim(self);
  }
  self->loan.size = size;
  self->loan.bytes = size > INLINE_BYTES && size <= OL_MAX_PAYLOAD
                         ? arena_take(&self->inputs, size, &self->loan.offset)
                         : NULL;
  return self->loan.bytes;
}

static bool lies_in_loan(const local *self, ol_bytes input) {
  return input.size >= INLINE_BYTES && input.data == self->loan.bytes &&
         arena_block_size(input.size + 1) == arena_block_size(self->loan.size);
}

int keep_input(backend *base, run *run, ol_bytes input) {
  local *self = local_of(base);
  local_run *own = own_part(run);
  char *copy;
  if (lies_in_loan(self, input)) {
    copy = self->loan.bytes;
    own->offset = self->loan.offset;
    self->loan.bytes = NULL;
  } else {
    copy = input.size < INLINE_BYTES ? own->small
                                     : arena_take(&self->inputs, input.size + 1, &own->offset);
    if (!copy) return OL_ENOMEM;
    if (input.size) memcpy(copy, input.data, input.size);
  }
  copy[input.size] = '\0';
  run->input = (ol_bytes){copy, input.size};
  return 0;
}

void drop_input(backend *base, run *run) {
  if (run->input.size < INLINE_BYTES) return;
  arena_give(&local_of(base)->inputs, own_part(run)->offset, run->input.size + 1);
  schedule_trim(local_of(base));
}
