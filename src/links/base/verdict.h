#ifndef LINKS_BASE_VERDICT_H
#define LINKS_BASE_VERDICT_H

typedef enum {
  VERDICT_PENDING,
  VERDICT_FINE,
  VERDICT_BROKEN,
  VERDICT_UNJUDGED, /* a reader may well get through where this program did not */
  VERDICT_SKIPPED   /* by the user's wish */
} verdict;

#endif
