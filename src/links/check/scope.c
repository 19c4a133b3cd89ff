/* Which addresses are crawled: those in the folder where a start, or its redirect, led. */
#include "links/check/check.h"

void scope_add(check *self, const char *address) {
  const char *slash = memrchr(address, '/', strcspn(address, "?"));
  bool added;
  map_get(&self->scopes, span_between(address, slash + 1), sizeof(map_entry), &added);
  if (!added) return;
  map_get(&self->origins, url_origin(address), sizeof(map_entry), NULL);
  LIST_EACH (link, &self->all) {
    target *known = CONTAINER_OF(link, target, all);
    if (known->depth < INT32_MAX && starts_with(key_of(known), "http")) check_advance(known);
  }
}

bool scope_holds(const check *self, const char *address) {
  for (const char *at = span_end(url_origin(address)); *at == '/'; at += 1 + strcspn(at + 1, "/?"))
    if (map_find(&self->scopes, span_between(address, at + 1))) return true;
  return false;
}

bool scope_is_external(const check *self, const char *address) {
  return !map_find(&self->origins, url_origin(address)) &&
         !options_own_origin(self->options, address);
}
