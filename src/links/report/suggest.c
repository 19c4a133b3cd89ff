#include "links/report/suggest.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_COMPARED = 128, MOST_EFFORT = 100000000 };

typedef struct {
  map_entry entry;
  const char *key;
} spelling;

void suggester_init(suggester *self, const check *finished) {
  *self = (suggester){.check = finished};
  map_init(&self->spellings);
  map_init(&self->listed);
}

/* Levenshtein's distance, where letter case costs nothing. */
static size_t distance(span a, span b) {
  size_t row[LONGEST_COMPARED + 1];
  for (size_t j = 0; j <= b.size; j++) row[j] = j;
  for (size_t i = 0; i < a.size; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size; j++) {
      size_t replaced = diagonal + (to_lower(a.data[i]) != to_lower(b.data[j]));
      size_t shifted = 1 + (row[j] < row[j + 1] ? row[j] : row[j + 1]);
      diagonal = row[j + 1];
      row[j + 1] = replaced < shifted ? replaced : shifted;
    }
  }
  return row[b.size];
}

const char *suggest_anchor(suggester *self, const target *page, const char *name) {
  span wanted = span_of(name);
  if (wanted.size > LONGEST_COMPARED) return NULL;
  size_t bound = wanted.size < 3 ? 1 : wanted.size < 5 ? 2 : 3;
  const char *best = NULL;
  for (uint32_t i = 0; i < page->anchor_count && self->effort++ < MOST_EFFORT; i++) {
    span anchor = {page->anchors[i], strnlen(page->anchors[i], LONGEST_COMPARED + bound)};
    if (anchor.size >= wanted.size + bound || wanted.size >= anchor.size + bound) continue;
    self->effort += anchor.size * wanted.size;
    size_t found = distance(anchor, wanted);
    if (found >= bound) continue;
    bound = found;
    best = anchor.data;
  }
  return best;
}

static spelling *spelling_of(suggester *self, const char *key) {
  char *lower = copy_span(span_of(key));
  for (char *at = lower; *at; at++) *at = to_lower(*at);
  spelling *found = map_get(&self->spellings, span_of(lower), sizeof(spelling), NULL);
  free(lower);
  return found;
}

static void learn(suggester *self, const char *key) {
  spelling *known = spelling_of(self, key);
  if (!known->key) known->key = copy_span(span_of(key));
}

static void learn_folder(suggester *self, const char *path) {
  bool added;
  map_get(&self->listed, span_of(path), sizeof(map_entry), &added);
  DIR *folder = added ? opendir(*path ? path : "/") : NULL;
  if (!folder) return;
  for (struct dirent *entry; (entry = readdir(folder));) {
    char *key = format_string("%s/%s", path, entry->d_name);
    learn(self, key);
    free(key);
  }
  closedir(folder);
}

/* Corrects one name at a time, since a folder's may be wrong too. */
static const char *suggest_file(suggester *self, const char *key) {
  const char *known = "";
  for (const char *at = key; known && *at && at[1];) {
    int size = 1 + (int)strcspn(at + 1, "/");
    char *next = format_string("%s%.*s", known, size, at);
    const spelling *found = spelling_of(self, next);
    if (!found->key && access(next, F_OK) == 0) learn(self, next);
    if (!found->key) learn_folder(self, known);
    known = found->key;
    free(next);
    at += size;
  }
  return known;
}

static const char *suggest_address(suggester *self, const char *key) {
  if (!self->knows_web) {
    LIST_EACH (link, &self->check->all) {
      const target *each = CONTAINER_OF(link, target, all);
      if (each->verdict == VERDICT_FINE && !key_is_file(key_of(each))) learn(self, key_of(each));
    }
  }
  self->knows_web = true;
  return spelling_of(self, key)->key;
}

const char *suggest_key(suggester *self, const char *key) {
  const char *found = key_is_file(key) ? suggest_file(self, key) : suggest_address(self, key);
  return found && !starts_with(key, found) ? found : NULL;
}
