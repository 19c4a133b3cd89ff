/* Says what a reader who follows a link will find. */
#ifndef LINKS_REPORT_JUDGE_H
#define LINKS_REPORT_JUDGE_H

#include "links/check/target.h"

typedef struct {
  verdict verdict;
  const char *reason;
  const target *last;        /* where redirects led */
  const char *lost_fragment; /* the link's or a redirect's, if it names no anchor; else NULL */
} judgement;

/* `scratch` is left holding the decoded fragment if the anchor is lacking. */
judgement judge_link(const target *page, const page_link *link, text *scratch);

#endif
