/* Static files. All that touches the disk runs on libuv's pool. A small file takes one trip there;
 * a large one is read block by block, as fast as its client takes them. */
#include "serve/files/files.h"

#include "serve/files/lookup.h"
#include "serve/files/media_type.h"
#include "serve/files/selection.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SMALL_FILE = 64 << 10, BLOCK_SIZE = 128 << 10 };

typedef struct {
  uv_work_t work;
  uv_loop_t *loop;
  const site *owner;
  http_exchange *exchange; /* NULL once the client has gone */
  bool working;            /* the pool has the fields below */
  int fd;                  /* -1 unless open */
  int error;
  struct stat file;
  uint64_t offset, left;
  buffer block;
  char path[];
} transfer;

static void free_transfer(transfer *self) {
  if (self->fd >= 0) close(self->fd);
  buffer_free(&self->block);
  free(self);
}

static void start_work(transfer *self, uv_work_cb work, uv_after_work_cb after) {
  self->working = true;
  uv_queue_work(self->loop, &self->work, work, after);
}

/* False if the client left meanwhile. */
static bool end_work(transfer *self) {
  self->working = false;
  if (self->exchange) return true;
  free_transfer(self);
  return false;
}

/* A file that has shrunk cannot fill the length that was promised. */
static void read_block(uv_work_t *work) {
  transfer *self = work->data;
  size_t size = self->left < BLOCK_SIZE ? self->left : BLOCK_SIZE;
  self->block.size = 0;
  if (size && !buffer_room(&self->block, size)) self->error = ENOMEM;
  while (self->block.size < size && !self->error) {
    ssize_t got = pread(self->fd, self->block.data + self->block.size, size - self->block.size,
                        (off_t)(self->offset + self->block.size));
    if (got > 0) self->block.size += (size_t)got;
    if (got == 0 || (got < 0 && errno != EINTR)) self->error = EIO;
  }
}

static void on_block_read(uv_work_t *work, int status) {
  (void)status;
  transfer *self = work->data;
  if (!end_work(self)) return;
  if (self->error) http_break(self->exchange);
  bool has_room = http_send(self->exchange, (ol_bytes){self->block.data, self->block.size});
  self->offset += self->block.size;
  self->left -= self->block.size;
  if (self->error || self->left == 0) {
    http_end(self->exchange);
    free_transfer(self);
  } else if (has_room) {
    start_work(self, read_block, on_block_read);
  } else {
    buffer_free(&self->block);
  }
}

static void on_client_ready(void *context) {
  transfer *self = context;
  if (!self->working) start_work(self, read_block, on_block_read);
}

static void on_client_gone(void *context) {
  transfer *self = context;
  self->exchange = NULL;
  if (!self->working) free_transfer(self);
}

static void open_file(uv_work_t *work) {
  transfer *self = work->data;
  int fd = lookup_file(self->owner->config->static_folder, self->path, &self->file);
  self->error = fd < 0 ? -fd : 0;
  if (fd < 0) return;
  self->fd = fd;
  self->left = (uint64_t)self->file.st_size;
  if (self->left > SMALL_FILE) return;
  read_block(work);
  close(fd);
  self->fd = -1;
}

/* Relative, so that it holds behind a proxy and can never name another host. */
static void redirect_to_folder(http_exchange *exchange) {
  const http_request *request = http_request_of(exchange);
  buffer location = {0};
  buffer_print(&location, ".%s/%s%s", strrchr(request->path, '/'), request->query ? "?" : "",
               request->query ? request->query : "");
  http_add_header(exchange, "Location", buffer_text(&location));
  buffer_free(&location);
  http_reply(exchange, 301, NULL, (ol_bytes){0});
}

static void explain_error(const transfer *self) {
  const char *path = http_request_of(self->exchange)->path;
  if (self->error == EISDIR && path[strlen(path) - 1] != '/')
    redirect_to_folder(self->exchange);
  else if (self->error == ENOENT || self->error == EISDIR)
    site_not_found(self->owner, self->exchange);
  else
    http_error(self->exchange, 503, "cannot read the file: %s", strerror(self->error));
}

static void describe(const transfer *self, const selection *part) {
  char range[80];
  uint64_t size = (uint64_t)self->file.st_size;
  http_add_header(self->exchange, "ETag", part->etag);
  http_add_header(self->exchange, "Last-Modified", part->modified);
  http_add_header(self->exchange, "Cache-Control", "no-cache");
  http_add_header(self->exchange, "Accept-Ranges", "bytes");
  if (part->status == 206)
    snprintf(range, sizeof range, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, part->start,
             part->start + part->length - 1, size);
  else if (part->status == 416)
    snprintf(range, sizeof range, "bytes */%" PRIu64, size);
  else
    return;
  http_add_header(self->exchange, "Content-Range", range);
}

/* True if blocks are to follow. */
static bool begin_reply(transfer *self) {
  const http_request *request = http_request_of(self->exchange);
  selection part = select_part(request, &self->file);
  self->offset = part.start;
  self->left = request->method == METHOD_HEAD ? 0 : part.length;
  if (self->left > SMALL_FILE && !http_reserve(self->exchange, BLOCK_SIZE)) {
    http_error(self->exchange, 503, "too many downloads are under way; try again");
    return false;
  }
  describe(self, &part);
  http_begin(self->exchange, part.status, part.status < 300 ? media_type_of(self->path) : NULL,
             part.length);
  if (self->left && self->fd >= 0) return true;
  if (self->left) http_send(self->exchange, (ol_bytes){self->block.data + part.start, self->left});
  http_end(self->exchange);
  return false;
}

static void on_file_opened(uv_work_t *work, int status) {
  (void)status;
  transfer *self = work->data;
  if (!end_work(self)) return;
  if (self->error)
    explain_error(self);
  else if (begin_reply(self))
    return start_work(self, read_block, on_block_read);
  free_transfer(self);
}

void files_serve(const site *owner, http_exchange *exchange, const char *path) {
  static const http_watcher watcher = {on_client_gone, on_client_ready};
  if (path_is_hidden(path)) return site_not_found(owner, exchange);
  size_t size = strlen(path);
  const char *index = size == 0 || path[size - 1] == '/' ? "index.html" : "";
  transfer *self = malloc(sizeof *self + size + strlen(index) + 1);
  if (!self) return http_error(exchange, 503, "the server is out of memory");
  *self =
      (transfer){.loop = http_loop_of(exchange), .owner = owner, .exchange = exchange, .fd = -1};
  self->work.data = self;
  memcpy(mempcpy(self->path, path, size), index, strlen(index) + 1);
  http_watch(exchange, &watcher, self);
  start_work(self, open_file, on_file_opened);
}
