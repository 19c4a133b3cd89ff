/* robots.txt, by RFC 9309. */
#ifndef LINKS_NET_ROBOTS_H
#define LINKS_NET_ROBOTS_H

#include "links/base/text.h"

/* Adds to `rules` those of the groups that name offloop or, without any, of those for `*`. */
void robots_parse(text *rules, span file);
/* `path` includes the query. */
bool robots_allow(const text *rules, const char *path);

#endif
