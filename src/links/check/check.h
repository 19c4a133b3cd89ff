/* Runs a check: decides what each target needs, and gets it from the network and the pool.
 * Everything here runs on the loop, and lasts as long as the program. */
#ifndef LINKS_CHECK_CHECK_H
#define LINKS_CHECK_CHECK_H

#include "links/check/target.h"

#include <offloop.h>

typedef struct check {
  const options *options;
  uv_loop_t *loop;
  ol_pool *pool;
  fetcher fetcher;

  map targets;
  map malformed; /* targets for links that are broken as written */
  list all;
  map scopes;  /* folders on the web that are crawled */
  map origins; /* of those folders */
  map robots;

  list files_waiting;
  size_t jobs, job_bytes; /* in the pool */
  size_t busy;            /* targets; the loop stops at zero */

  size_t pages, style_sheets, links, robots_refusals;
  size_t graph_bytes; /* targets, links and anchors */
  bool hit_max_pages, interrupted;
  text faults; /* fields: why the check is incomplete */
} check;

void check_init(check *self, uv_loop_t *loop, ol_pool *pool, const options *settings);
/* Returns when every target is settled, or the loop was stopped. */
void check_run(check *self);

static inline bool check_is_full(const check *self) {
  return self->graph_bytes > (size_t)self->options->max_memory;
}

/* For the other files of this folder. */

target *check_target(check *self, const char *key);
void check_add_start(check *self, const char *key, const site *home);
void check_add_fault(check *self, const char *key, const char *cause);
need check_need_of(const target *wanted);
/* Starts whatever work a target now takes. */
void check_advance(target *wanted);
/* Passes on what a link asks of its target, and advances that. */
void check_follow_link(const target *page, const page_link *link);
/* Ends the work on a busy target. `reason` is copied, and may be NULL. */
void check_settle(target *done, verdict outcome, const char *reason);

/* examine.c: the pool's side. Each of these leads to check_settle. */
void examine_file(target *file);
void examine_body(target *page, text *body, span charset);
/* Settles a target that could not be read. If its links were wanted, the check is incomplete. */
void examine_give_up(target *unread, const char *cause);
/* Submits the files that wait, while the pool has room. */
void examine_waiting_files(check *self);

/* web.c: the network's side. */
void web_visit(target *wanted);
/* Brings a fetch that is under way up to what is now asked of its target. */
void web_update(target *wanted);

/* scope.c */
void scope_add(check *self, const char *address);
bool scope_holds(const check *self, const char *address);
bool scope_is_external(const check *self, const char *address);

/* robots_gate.c: calls `then` once the origin's robots.txt is known, which may be at once. */
void robots_gate_ask(target *wanted, void (*then)(target *wanted, const char *refusal));

/* walk.c: adds a start for each page below a folder. */
void walk_folder(check *self, const start *folder);

#endif
