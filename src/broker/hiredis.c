#include "broker/hiredis.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/os.h"
#include "util/error.h"

enum { REPLY_ERROR = 6 };

/* redisReply in the two versions of hiredis's binary interface. */
typedef struct {
  int type;
  long long integer;
  size_t len;
  char *str;
  size_t elements;
  reply **element;
} short_reply;

typedef struct {
  int type;
  long long integer;
  double dval;
  size_t len;
  char *str;
  char vtype[4];
  size_t elements;
  reply **element;
} long_reply;

/* `folder` ends with a slash, or is empty for the loader's own search. */
static void *open_from(const char *folder) {
  static const char *const names[] = {"libhiredis.so.1",     "libhiredis.so.1.3.0",
                                      "libhiredis.so.1.1.0", "libhiredis.so.1.0.0",
                                      "libhiredis.so.0.14",  "libhiredis.dylib"};
  void *library = NULL;
  char path[PATH_MAX];
  for (size_t i = 0; !library && i < sizeof names / sizeof names[0]; i++)
    if (snprintf(path, sizeof path, "%s%s", folder, names[i]) < PATH_MAX)
      library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
  return library;
}

/* The npm tarball has a copy beside the addon. */
static void *open_library(void) {
  char *own = os_own_code_path();
  if (own) strrchr(own, '/')[1] = '\0';
  void *library = own ? open_from(own) : NULL;
  free(own);
#ifdef __APPLE__
  if (!library) library = open_from("/opt/homebrew/lib/");
#endif
  return library ? library : open_from("");
}

int hiredis_load(hiredis *self, ol_error *error) {
  void *library = open_library();
  if (library)
    *self = (hiredis){.library = library,
                      .has_long_replies = dlsym(library, "redisConnectWithOptions"),
                      .reader_create = dlsym(library, "redisReaderCreate"),
                      .reader_free = dlsym(library, "redisReaderFree"),
                      .reader_feed = dlsym(library, "redisReaderFeed"),
                      .reader_next = dlsym(library, "redisReaderGetReply"),
                      .reply_free = dlsym(library, "freeReplyObject")};
  if (library && self->reader_create && self->reader_free && self->reader_feed &&
      self->reader_next && self->reply_free)
    return 0;
  return error_set(error, OL_ENOTSUP,
                   "a broker needs the library hiredis, 0.14 or 1.x, which was not found; install "
                   "it (on Debian, libhiredis-dev brings it)");
}

void hiredis_unload(hiredis *self) {
  if (self->library) dlclose(self->library);
}

#define VIEW(hiredis, from)                                                                        \
  ((reply_view){hiredis, (from)->type == REPLY_ERROR, (from)->integer,                             \
                (from)->str ? (from)->str : "", (from)->str ? (from)->len : 0, (from)->elements,   \
                (from)->element})

reply_view view_of(const hiredis *hiredis, const reply *reply) {
  if (!reply) return (reply_view){.text = ""};
  if (hiredis->has_long_replies) return VIEW(hiredis, (const long_reply *)reply);
  return VIEW(hiredis, (const short_reply *)reply);
}

reply_view view_item(const reply_view *array, size_t index) {
  return view_of(array->hiredis, index < array->count ? array->items[index] : NULL);
}
