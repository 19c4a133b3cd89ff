/* A broker's URL, and the commands that are written for it. */
#include <stdio.h>
#include <stdlib.h>

#include "broker/batches.h"
#include "broker/hiredis.h"
#include "broker/url.h"
#include "fuzz.h"

static void write_escaped(FILE *out, const char *text) {
  for (; *text; text++) fprintf(out, "%%%02x", (uint8_t)*text);
}

/* Writing out what was read gives a URL that reads the same. An error quotes nothing. */
FUZZ(url, SEED("redis://a.test"), SEED(" VALKEYS://u%40:p@/#@[::1%lo]:06380/12\n"),
     SEED("rediss://secret@a.test:0")) {
  const char *text = take_string(&input);
  broker_url first, second;
  ol_error error;
  if (broker_url_parse(&first, text, &error) != 0) {
    CHECK(!strstr(error.message, "secret"));
    return;
  }
  long port = strtol(first.port, NULL, 10);
  CHECK(*first.host && port >= 1 && port <= UINT16_MAX);
  char *written;
  size_t size;
  FILE *out = open_memstream(&written, &size);
  fputs(first.tls ? "rediss://" : "redis://", out);
  write_escaped(out, first.user);
  fputc(':', out);
  write_escaped(out, first.password);
  fprintf(out, "@%s/%s", first.address, first.database);
  fclose(out);
  CHECK_OK(broker_url_parse(&second, written, &error));
  CHECK_EQ(first.tls, second.tls);
  CHECK_STR(first.user, second.user);
  CHECK_STR(first.password, second.password);
  CHECK_STR(first.address, second.address);
  CHECK_STR(first.database, second.database);
  free(written);
}

/* What hiredis reads from a batch must be the next arguments that went in. */
static void check_batch(const batch *sent, fuzz_input *arguments, size_t *repeats_left,
                        fuzz_input *argument) {
  static hiredis library;
  if (!library.library) CHECK_OK(hiredis_load(&library, NULL));
  resp_buffer command = {0};
  resp_begin(&command, sent->arguments);
  resp_add(&command, sent->bytes.data, sent->bytes.size);
  reply_reader *reader = library.reader_create();
  reply *read = NULL;
  CHECK_OK(library.reader_feed(reader, command.data, command.size));
  CHECK_OK(library.reader_next(reader, &read));
  reply_view whole = view_of(&library, read);
  CHECK(read && whole.count == sent->arguments);
  for (size_t i = 0; i < whole.count; i++, --*repeats_left) {
    if (*repeats_left == 0) {
      *repeats_left = take_byte(arguments) + 1U;
      *argument = take_until(arguments, ',');
    }
    reply_view item = view_item(&whole, i);
    CHECK_SAME(((fuzz_input){item.text, item.size}), *argument);
  }
  library.reply_free(read);
  library.reader_free(reader);
  resp_free(&command);
}

/* Operations of one argument, each with how often it repeats. None is lost, changed or moved. */
FUZZ(batches, SEED("\0a,\1,\0\r\n$1\r\n\0,"), SEED("\xFFv,\xFFw,\xFFx,\xFFy,\xFFz,")) {
  if (input.size > 128) return;
  batches waiting;
  batches_init(&waiting);
  for (fuzz_input rest = input; rest.size;) {
    size_t repeats = take_byte(&rest) + 1U;
    fuzz_input argument = take_until(&rest, ',');
    while (repeats--) {
      batches_begin_operation(&waiting);
      resp_bytes(batches_next_argument(&waiting), (ol_bytes){argument.data, argument.size});
    }
  }
  size_t repeats_left = 0;
  for (fuzz_input argument = {0}; batches_have_operations(&waiting);) {
    batches_advance(&waiting);
    check_batch(&waiting.current, &input, &repeats_left, &argument);
  }
  CHECK(input.size == 0 && repeats_left == 0);
  batches_clear(&waiting);
}
