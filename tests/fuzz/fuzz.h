/* A fuzz program is a list of FUZZ targets, linked with libFuzzer.
 *
 *     build/fuzz/tests/fuzz/AREA_fuzz --list                      names them
 *     build/fuzz/tests/fuzz/AREA_fuzz --target=NAME --seed=DIR    writes a target's seeds to DIR
 *     build/fuzz/tests/fuzz/AREA_fuzz --target=NAME ARGUMENT...   runs libFuzzer on it
 *
 * Targets check properties with the macros of harness.h. */
#ifndef OFFLOOP_TEST_FUZZ_H
#define OFFLOOP_TEST_FUZZ_H

#include <offloop/module.h>
#include <string.h>

#include "harness.h"

typedef struct {
  const char *data;
  size_t size;
} fuzz_input;

#define SEED(literal)                                                                              \
  { literal, sizeof(literal) - 1 }

/* The arguments after the name are SEEDs. An input that once found a fault stays among them. */
#define FUZZ(name, ...)                                                                            \
  static void fuzz_##name(fuzz_input input);                                                       \
  __attribute__((constructor)) static void register_##name(void) {                                 \
    static const fuzz_input seeds[] = {__VA_ARGS__, {0}};                                          \
    fuzz_register(#name, fuzz_##name, seeds);                                                      \
  }                                                                                                \
  static void fuzz_##name(fuzz_input input)

#define CHECK_SAME(a, b)                                                                           \
  CHECK((a).size == (b).size && ((a).size == 0 || memcmp((a).data, (b).data, (a).size) == 0))

/* These take a part off the front of an input. One that is used up gives zeros, or nothing. */
uint8_t take_byte(fuzz_input *input);
void take_bytes(fuzz_input *input, void *to, size_t size);
/* A copy of all up to `end`, which is dropped, with a NUL after it. Like fuzz_alloc's memory, it is
 * no larger than it must be, and is freed when the target returns. */
fuzz_input take_until(fuzz_input *input, char end);
static inline char *take_line(fuzz_input *input) { return (char *)take_until(input, '\n').data; }
static inline char *take_string(fuzz_input *input) { return (char *)take_until(input, 0).data; }

/* Zeroed. */
void *fuzz_alloc(size_t size);

/* The C library's opinion, to compare the project's own decoders with. */
bool is_well_formed_utf8(const char *data, size_t size);

/* Makes an empty folder the working folder, until the program ends, and returns its path. */
const char *enter_scratch_folder(void);
void write_file(const char *path, fuzz_input content);

void fuzz_register(const char *name, void (*run)(fuzz_input input), const fuzz_input *seeds);

#endif
