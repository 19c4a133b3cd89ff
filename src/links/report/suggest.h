/* Finds what a broken link may have meant. */
#ifndef LINKS_REPORT_SUGGEST_H
#define LINKS_REPORT_SUGGEST_H

#include "links/check/check.h"

typedef struct {
  const check *check;
  map spellings; /* known keys, by their lower case */
  map listed;    /* folders whose names are in `spellings` */
  bool knows_web;
  size_t effort; /* spent on anchors; it is bounded for the whole report */
} suggester;

void suggester_init(suggester *self, const check *finished);
/* These return NULL without a near miss. Results last as long as the program. */
const char *suggest_anchor(suggester *self, const target *page, const char *name);
const char *suggest_key(suggester *self, const char *key);

#endif
