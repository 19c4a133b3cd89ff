/* A test program is a list of TESTs. Each runs in a process of its own, under a watchdog.
 *
 *     build/tests/AREA/NAME_test              runs them all
 *     build/tests/AREA/NAME_test TEST         runs one, in this process
 *     build/tests/AREA/NAME_test --list       names them
 *
 * TEST_TIMEOUT in the environment sets the watchdog, in seconds.
 * FIXTURE_DIR is the folder that holds the area's test programs and fixture modules. */
#ifndef OFFLOOP_TEST_HARNESS_H
#define OFFLOOP_TEST_HARNESS_H

#include <stdbool.h>

#define TEST(name) TEST_WITH(name, "")

/* One test for each word of `variants`, named `name/word`. test_variant() gives the word. */
#define TEST_WITH(name, variants)                                                                  \
  static void name(void);                                                                          \
  __attribute__((constructor)) static void register_##name(void) {                                 \
    test_register(#name, variants, name);                                                          \
  }                                                                                                \
  static void name(void)

/* A failed check prints its place and ends the test. Any thread may check. */
#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_OK(status) CHECK_EQ(status, 0)
#define CHECK_EQ(a, b) CHECK_NUMBERS(a, ==, b)
#define CHECK_NE(a, b) CHECK_NUMBERS(a, !=, b)
#define CHECK_LT(a, b) CHECK_NUMBERS(a, <, b)
#define CHECK_LE(a, b) CHECK_NUMBERS(a, <=, b)
#define CHECK_GT(a, b) CHECK_NUMBERS(a, >, b)
#define CHECK_GE(a, b) CHECK_NUMBERS(a, >=, b)
#define CHECK_STR(text, expected) test_check_text(__FILE__, __LINE__, text, expected, true)
#define CHECK_CONTAINS(text, part) test_check_text(__FILE__, __LINE__, text, part, false)

#define CHECK_NUMBERS(a, relation, b)                                                              \
  do {                                                                                             \
    long long left_ = (long long)(a), right_ = (long long)(b);                                     \
    if (!(left_ relation right_))                                                                  \
      FAIL("%s %s %s is false: %lld and %lld", #a, #relation, #b, left_, right_);                  \
  } while (0)

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TEST_SANITIZED true
#else
#define TEST_SANITIZED false
#endif

/* If the program defines this, it runs first in main: the place for ol_worker_main. */
void test_before_main(void);

const char *test_variant(void);
/* The seed for a property test: TEST_SEED from the environment, or 1. */
unsigned long long test_seed(void);
/* Goes up and down with the number of open descriptors, to compare before and after. */
int test_count_descriptors(void);

void test_register(const char *name, const char *variants, void (*run)(void));
__attribute__((noreturn, format(printf, 3, 4))) void test_fail(const char *file, int line,
                                                               const char *format, ...);
void test_check_text(const char *file, int line, const char *text, const char *expected,
                     bool whole);

#endif
