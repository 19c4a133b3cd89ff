#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <iconv.h>
#include <limits.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_TARGETS = 32, MOST_BLOCKS = 1 << 16 };

typedef struct {
  const char *name;
  void (*run)(fuzz_input input);
  const fuzz_input *seeds;
} target;

static target targets[MOST_TARGETS], *chosen;
static size_t target_count;
static void *blocks[MOST_BLOCKS];
static size_t block_count;
static char scratch[PATH_MAX];

void fuzz_register(const char *name, void (*run)(fuzz_input input), const fuzz_input *seeds) {
  CHECK_LT(target_count, MOST_TARGETS);
  targets[target_count++] = (target){name, run, seeds};
}

/* The sanitizer's output is the one that libFuzzer leaves open. An abort makes it save the input.
 */
void test_fail(const char *file, int line, const char *format, ...) {
  char message[2048];
  int used = snprintf(message, sizeof message, "%s:%d: ", file, line);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message + used, sizeof message - (size_t)used, format, arguments);
  va_end(arguments);
  __sanitizer_report_error_summary(message);
  abort();
}

void test_check_text(const char *file, int line, const char *text, const char *expected,
                     bool whole) {
  if (text && (whole ? strcmp(text, expected) == 0 : strstr(text, expected) != NULL)) return;
  test_fail(file, line, "\"%s\" against \"%s\"", text ? text : "(null)", expected);
}

void *fuzz_alloc(size_t size) {
  CHECK_LT(block_count, MOST_BLOCKS);
  void *block = blocks[block_count++] = calloc(1, size ? size : 1);
  CHECK(block);
  return block;
}

void take_bytes(fuzz_input *input, void *to, size_t size) {
  memset(to, 0, size);
  if (size > input->size) size = input->size;
  memcpy(to, input->data, size);
  input->data += size;
  input->size -= size;
}

uint8_t take_byte(fuzz_input *input) {
  uint8_t byte;
  take_bytes(input, &byte, 1);
  return byte;
}

fuzz_input take_until(fuzz_input *input, char end) {
  const char *found = memchr(input->data, end, input->size);
  size_t size = found ? (size_t)(found - input->data) : input->size;
  char *copy = fuzz_alloc(size + 1);
  take_bytes(input, copy, size);
  take_byte(input);
  return (fuzz_input){copy, size};
}

bool is_well_formed_utf8(const char *data, size_t size) {
  static iconv_t converter;
  if (!converter) converter = iconv_open("UTF-32LE", "UTF-8");
  size_t room = 4 * size;
  char *to = fuzz_alloc(room);
  return size == 0 || iconv(converter, (char **)&data, &size, &to, &room) == 0;
}

void write_file(const char *path, fuzz_input content) {
  unlink(path); /* ext4 writes a file out at once when it replaces a truncated one */
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  CHECK(file >= 0);
  CHECK_EQ(write(file, content.data, content.size), content.size);
  close(file);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

static void remove_scratch_folder(void) { nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

const char *enter_scratch_folder(void) {
  const char *parent = getenv("TMPDIR");
  snprintf(scratch, sizeof scratch, "%s/offloop-fuzz-XXXXXX", parent ? parent : "/tmp");
  CHECK(mkdtemp(scratch));
  CHECK_OK(chdir(scratch));
  atexit(remove_scratch_folder);
  return scratch;
}

static const char *value_of(char **argv, const char *flag) {
  for (; *argv; argv++)
    if (strncmp(*argv, flag, strlen(flag)) == 0) return *argv + strlen(flag);
  return NULL;
}

static void write_seeds(const char *folder) {
  for (const fuzz_input *seed = chosen->seeds; seed->data; seed++) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/seed-%td", folder, seed - chosen->seeds);
    write_file(path, *seed);
  }
}

/* libFuzzer passes over the flags that start with two dashes. */
OL_EXPORT int LLVMFuzzerInitialize(const int *argc, char ***argv) {
  (void)argc;
  const char *name = value_of(*argv, "--target="), *folder = value_of(*argv, "--seed=");
  for (size_t i = 0; name && i < target_count; i++)
    if (strcmp(targets[i].name, name) == 0) chosen = &targets[i];
  if (!chosen) {
    for (size_t i = 0; i < target_count; i++) puts(targets[i].name);
    exit(value_of(*argv, "--list") ? 0 : 2);
  }
  if (!folder) return 0;
  write_seeds(folder);
  exit(0);
}

OL_EXPORT int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  chosen->run((fuzz_input){(const char *)data, size});
  while (block_count > 0) free(blocks[--block_count]);
  return 0;
}
