/* The outcome of a check, and the three ways to write it. It lasts as long as the program. */
#ifndef LINKS_REPORT_REPORT_H
#define LINKS_REPORT_REPORT_H

#include "links/check/check.h"

#include <stdio.h>

typedef struct {
  const char *page;
  uint32_t line; /* 0 for a target that the user named */
} place;

/* An address that is broken or could not be judged, and everywhere it stands. */
typedef struct {
  map_entry entry;
  const char *url;
  verdict verdict;
  const char *reason;
  const char *suggestion; /* or NULL */
  text places;            /* an array of `place`, sorted */
} problem;

typedef struct {
  size_t pages, links;
  size_t by_verdict[VERDICT_SKIPPED + 1]; /* places */
  problem **problems;                     /* the broken first, then by address */
  size_t problem_count;
  text faults;       /* fields: why the check is incomplete */
  size_t past_depth; /* pages that --max-depth kept from being read */
  bool strict, failed;
  double seconds;
} report;

static inline size_t place_count(const problem *self) { return self->places.size / sizeof(place); }
static inline const place *places_of(const problem *self) { return (place *)self->places.data; }

void report_build(report *self, const check *finished);

void report_write_text(const report *self, FILE *out);
void report_write_json(const report *self, FILE *out);
void report_write_junit(const report *self, FILE *out);

#endif
