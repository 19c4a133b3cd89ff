#include "serve/files/recent.h"

#include "os/os.h"
#include "util/list.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_BYTES = 16 << 20 };

/* Two changes within one tick of the file system's clock, a second at most, get the same time. */
bool recent_may_keep(const struct stat *file) { return file->st_ctim.tv_sec < time(NULL) - 1; }

static recent_file *entry_of(const recent_files *self, const char *path) {
  if (!self->latest) return NULL;
  uint64_t hash = hash_bytes(self->key, path, strlen(path));
  for (table_link *link = table_chain(&self->by_path, hash); link; link = link->next) {
    recent_file *entry = CONTAINER_OF(link, recent_file, by_path);
    if (link->hash == hash && strcmp(entry->path, path) == 0) return entry;
  }
  return NULL;
}

void recent_keep(recent_files *self, const char *path, const struct stat *file,
                 const char *content) {
  size_t path_size = strlen(path) + 1, content_size = (size_t)file->st_size;
  size_t size = sizeof(recent_file) + path_size + content_size;
  if (self->bytes + size > MOST_BYTES || entry_of(self, path)) return;
  if (!self->by_path.buckets &&
      (os_random(&self->key, sizeof self->key) != 0 || !table_init(&self->by_path)))
    return;
  recent_file *entry = malloc(size);
  if (!entry) return;
  *entry = (recent_file){.earlier = self->latest, .file = *file};
  memcpy(entry->path, path, path_size);
  entry->content = entry->path + path_size;
  if (content_size) memcpy(entry->path + path_size, content, content_size);
  table_add(&self->by_path, &entry->by_path, hash_bytes(self->key, path, path_size - 1));
  self->latest = entry;
  self->bytes += size;
}

static bool is_same_version(const struct stat *one, const struct stat *other) {
  return one->st_dev == other->st_dev && one->st_ino == other->st_ino &&
         one->st_size == other->st_size && one->st_ctim.tv_sec == other->st_ctim.tv_sec &&
         one->st_ctim.tv_nsec == other->st_ctim.tv_nsec;
}

const recent_file *recent_find(recent_files *self, const char *path) {
  recent_file *entry = entry_of(self, path);
  if (!entry) return NULL;
  struct stat now;
  if (stat(path, &now) == 0 && is_same_version(&now, &entry->file)) return entry;
  table_remove(&self->by_path, &entry->by_path);
  return NULL;
}

void recent_clear(recent_files *self) {
  for (recent_file *entry; (entry = self->latest); free(entry)) self->latest = entry->earlier;
  table_free(&self->by_path);
  *self = (recent_files){0};
}
