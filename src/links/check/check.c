#include "links/check/check.h"

#include <stdlib.h>

void check_init(check *self, uv_loop_t *loop, ol_pool *pool, const options *settings) {
  *self = (check){.options = settings, .loop = loop, .pool = pool};
  fetcher_init(&self->fetcher, loop, settings);
  map_init(&self->targets);
  map_init(&self->malformed);
  map_init(&self->scopes);
  map_init(&self->origins);
  map_init(&self->robots);
  list_init(&self->all);
  list_init(&self->files_waiting);
}

target *check_target(check *self, const char *key) {
  bool added;
  target *found = map_get(&self->targets, span_of(key), sizeof(target), &added);
  if (!added) return found;
  found->check = self;
  self->graph_bytes += sizeof(target) + strlen(key);
  found->depth = INT32_MAX;
  found->redirects = UINT8_MAX;
  found->excluded = options_excludes(self->options, options_name_of(self->options, key));
  if (key_is_file(key)) found->format = format_of_file(key);
  list_append(&self->all, &found->all);
  return found;
}

void check_add_fault(check *self, const char *key, const char *cause) {
  text_add_string(&self->faults, options_name_of(self->options, key));
  text_add_string(&self->faults, ": ");
  text_add_field(&self->faults, span_of(cause));
}

static bool is_crawled(const target *wanted) {
  const check *self = wanted->check;
  const char *key = key_of(wanted);
  if (self->hit_max_pages) return false;
  if (wanted->is_start) return true;
  if (key_is_file(key)) return wanted->format == FORMAT_CSS && site_holds(wanted->site, key);
  return wanted->depth <= self->options->max_depth && scope_holds(self, key);
}

need check_need_of(const target *wanted) {
  if (check_is_full(wanted->check)) return NEED_EXISTENCE;
  if (is_crawled(wanted)) return NEED_LINKS;
  return wanted->needs_anchors ? NEED_ANCHORS : NEED_EXISTENCE;
}

static bool has_work(const target *wanted) {
  if (wanted->verdict == VERDICT_PENDING || wanted->verdict == VERDICT_SKIPPED) return true;
  if (wanted->refused) return wanted->trusted;
  return wanted->verdict == VERDICT_FINE && wanted->format != FORMAT_OTHER &&
         wanted->examined_for < check_need_of(wanted);
}

static bool is_skipped(const target *wanted) {
  const check *self = wanted->check;
  return wanted->excluded ||
         (self->options->no_external && !wanted->is_start && !key_is_file(key_of(wanted)) &&
          scope_is_external(self, key_of(wanted)));
}

/* What a link, a redirect or the user asks of a target. */
typedef struct {
  const site *site;
  int32_t depth;
  uint8_t redirects;
  bool is_start, needs_anchors, trusted;
} demand;

static void ask(target *wanted, demand more);

static void follow_redirect(const target *from) {
  bool file = key_is_file(key_of(from));
  const char *fragment = from->redirect_fragment;
  ask(from->redirect, (demand){.site = from->site,
                               .depth = from->depth,
                               .redirects = from->redirects + 1,
                               .is_start = from->is_start && !file,
                               .needs_anchors = fragment ? *fragment != 0 : from->needs_anchors,
                               .trusted = file || from->from_private});
}

void check_advance(target *wanted) {
  if (wanted->busy) {
    if (wanted->fetch) web_update(wanted);
  } else if (wanted->redirect) {
    if (wanted->redirects < MOST_REDIRECTS) follow_redirect(wanted);
  } else if (!has_work(wanted)) {
    return;
  } else if (is_skipped(wanted)) {
    wanted->verdict = VERDICT_SKIPPED;
  } else {
    wanted->busy = true;
    wanted->check->busy++;
    if (key_is_file(key_of(wanted)))
      examine_file(wanted);
    else
      web_visit(wanted);
  }
}

/* Recursion ends because it goes on only where a target's demands have grown. */
static void ask(target *wanted, demand more) {
  bool nearer = more.depth < wanted->depth;
  if (!nearer && more.redirects >= wanted->redirects && more.is_start <= wanted->is_start &&
      more.needs_anchors <= wanted->needs_anchors && more.trusted <= wanted->trusted)
    return;
  if (!wanted->site) wanted->site = more.site;
  if (nearer) wanted->depth = more.depth;
  if (more.redirects < wanted->redirects) wanted->redirects = more.redirects;
  wanted->is_start |= more.is_start;
  wanted->needs_anchors |= more.needs_anchors;
  wanted->trusted |= more.trusted;
  check_advance(wanted);
  /* Answers come in any order, so a shorter way to a page may turn up after it was read. */
  if (nearer && wanted->check->options->max_depth < INT32_MAX)
    for (uint32_t i = 0; i < wanted->link_count; i++) check_follow_link(wanted, &wanted->links[i]);
}

void check_follow_link(const target *page, const page_link *link) {
  if (!link->to->check) return; /* malformed */
  ask(link->to, (demand){.site = page->site,
                         .depth = page->depth + 1,
                         .needs_anchors = *link->fragment != 0,
                         .trusted = key_is_file(key_of(page)) || page->from_private});
}

void check_add_start(check *self, const char *key, const site *home) {
  target *named = check_target(self, key);
  named->is_named = true;
  ask(named, (demand){.site = home, .is_start = true, .trusted = true});
}

void check_settle(target *done, verdict outcome, const char *reason) {
  check *self = done->check;
  done->verdict = outcome;
  free(done->reason);
  done->reason = reason ? copy_span(span_of(reason)) : NULL;
  done->busy = false;
  check_advance(done);
  if (--self->busy == 0) uv_stop(self->loop);
}

void check_run(check *self) {
  for (size_t i = 0; i < self->options->start_count; i++) {
    const start *each = &self->options->starts[i];
    if (each->is_folder) {
      walk_folder(self, each);
      continue;
    }
    if (!key_is_file(each->key) && each->key[strlen(each->key) - 1] == '/')
      scope_add(self, each->key);
    check_add_start(self, each->key, &each->site);
  }
  examine_waiting_files(self);
  while (self->busy && !self->interrupted) uv_run(self->loop, UV_RUN_DEFAULT);
}
