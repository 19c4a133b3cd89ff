/* It polls, on libuv's pool. Unlike inotify, that survives a folder that is deleted and made again
 * or a link that is switched, and works on a container's mounts. */
#include "serve/host/file_watch.h"

#include "serve/host/module.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/os.h"

enum { POLL_MS = 100, MOST_ENTRIES = 5000, MOST_DEPTH = 8 };

struct file_watch {
  uv_timer_t timer;
  uv_work_t work;
  const char *module;
  void (*on_change)(void *context);
  void *context;
  uint64_t loaded, previous, latest; /* stamps */
  bool scanning, closed;
};

/* Changes when the file does. 0 if it is missing. */
static uint64_t stamp_of(int folder, const char *name) {
  struct stat file;
  if (fstatat(folder, name, &file, 0) != 0) return 0;
  const uint64_t parts[] = {file.st_ino, (uint64_t)file.st_size, (uint64_t)file.st_ctim.tv_sec,
                            (uint64_t)file.st_ctim.tv_nsec};
  uint64_t stamp = 0;
  for (size_t i = 0; i < 4; i++) stamp = (stamp + parts[i]) * UINT64_C(0x9E3779B97F4A7C15);
  return stamp;
}

static bool may_be_imported(const char *name) {
  const char *ending = strrchr(name, '.');
  return module_is_script(name) || (ending && strcmp(ending, ".json") == 0);
}

static uint64_t stamp_of_folder(int parent, const char *name, int depth, int *entries_left) {
  int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (depth ? O_NOFOLLOW : 0));
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  if (!folder) {
    if (fd >= 0) close(fd);
    return 0;
  }
  uint64_t stamp = 0;
  for (struct dirent *entry; (entry = readdir(folder));) {
    if (entry->d_name[0] == '.' || strcmp(entry->d_name, "node_modules") == 0) continue;
    /* The module's own neighbours always count. */
    if (--*entries_left < 0 && depth > 0) break;
    if (entry->d_type != DT_DIR && may_be_imported(entry->d_name))
      stamp += stamp_of(fd, entry->d_name);
    else if (entry->d_type != DT_REG && depth<MOST_DEPTH && * entries_left> 0)
      stamp += stamp_of_folder(fd, entry->d_name, depth + 1, entries_left);
  }
  closedir(folder);
  return stamp;
}

static uint64_t stamp_of_module(const char *module) {
  uint64_t stamp = stamp_of(AT_FDCWD, module);
  char *path = stamp && module_is_script(module) ? realpath(module, NULL) : NULL;
  if (path) stamp += stamp_of_folder(AT_FDCWD, dirname(path), 0, &(int){MOST_ENTRIES});
  free(path);
  return stamp;
}

static void scan(uv_work_t *work) {
  file_watch *self = work->data;
  self->latest = stamp_of_module(self->module);
}

static void on_closed(uv_handle_t *timer) { free(timer->data); }

static void on_scanned(uv_work_t *work, int status) {
  (void)status;
  file_watch *self = work->data;
  self->scanning = false;
  if (self->closed) return file_watch_close(self);
  bool settled = self->latest != 0 && self->latest == self->previous;
  self->previous = self->latest;
  if (!settled || self->latest == self->loaded) return;
  self->loaded = self->latest;
  self->on_change(self->context);
}

static void on_timer(uv_timer_t *timer) {
  file_watch *self = timer->data;
  if (!self->scanning)
    self->scanning = uv_queue_work(timer->loop, &self->work, scan, on_scanned) == 0;
}

file_watch *file_watch_start(uv_loop_t *loop, const char *module, void (*on_change)(void *context),
                             void *context) {
  file_watch *self = malloc(sizeof *self);
  if (!self) return NULL;
  *self = (file_watch){.module = module, .on_change = on_change, .context = context};
  self->loaded = stamp_of_module(module);
  uv_timer_init(loop, &self->timer);
  self->timer.data = self->work.data = self;
  uv_timer_start(&self->timer, on_timer, POLL_MS, POLL_MS);
  return self;
}

void file_watch_close(file_watch *self) {
  self->closed = true;
  if (!self->scanning) uv_close((uv_handle_t *)&self->timer, on_closed);
}
