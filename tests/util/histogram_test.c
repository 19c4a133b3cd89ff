#include <offloop.h>
#include <stdlib.h>

#include "random.h"

static int compare(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

TEST(percentiles_are_within_a_sixteenth_from_nanoseconds_to_hours) {
  enum { COUNT = 10000 };
  static ol_histogram histogram;
  static uint64_t values[COUNT];
  uint64_t random = random_start();
  for (int i = 0; i < COUNT; i++) {
    values[i] = random_below(&random, UINT64_C(2) << random_below(&random, 45));
    ol_histogram_record(&histogram, values[i]);
  }
  qsort(values, COUNT, sizeof values[0], compare);
  for (int percent = 1; percent < 100; percent++) {
    uint64_t found = ol_histogram_percentile(&histogram, percent - 0.001);
    uint64_t exact = values[percent * COUNT / 100 - 1];
    CHECK_LE(llabs((long long)found - (long long)exact), exact / 16);
    CHECK_GE(ol_histogram_count_up_to(&histogram, exact + exact / 16), percent * COUNT / 100);
  }
  CHECK_EQ(ol_histogram_percentile(&histogram, 0), values[0]);
  CHECK_EQ(ol_histogram_percentile(&histogram, 100), values[COUNT - 1]);
}

TEST(an_empty_histogram_says_zero_and_a_huge_value_is_kept) {
  static ol_histogram histogram;
  CHECK_EQ(ol_histogram_percentile(&histogram, 50), 0);
  ol_histogram_record(&histogram, UINT64_MAX);
  CHECK(ol_histogram_percentile(&histogram, 50) == UINT64_MAX);
}
