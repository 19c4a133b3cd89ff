/* Creating a pool, and ending it. */
#include <string.h>

#include "broker/remote.h"
#include "engine/state.h"
#include "launch/launcher.h"
#include "local/local.h"
#include "util/error.h"
#include "util/sized.h"

backend *pool_backend(const ol_pool *pool) { return pool->door.backend; }

void pool_free(ol_pool *pool) {
  for (size_t i = 0; i < 2; i++)
    if (pool->on_closed[i].function) pool->on_closed[i].function(pool->on_closed[i].context);
  sharing_clear(pool);
  for (size_t i = 0; i < pool->task_count; i++) task_free(pool->tasks[i]);
  table_free(&pool->tasks_by_name);
  table_free(&pool->calls);
  table_free(&pool->entries);
  spares_free(&pool->spare_calls);
  spares_free(&pool->spare_runs);
  if (pool->own_loop) own_loop_release(pool->own_loop);
  free(pool->tasks);
  free(pool->module_name);
  free(pool);
}

static char *name_module(const ol_pool_options *options) {
  if (!options->module) return strdup(options->table ? "the linked table" : "the module");
  const char *slash = strrchr(options->module, '/');
  return strdup(slash ? slash + 1 : options->module);
}

static ol_pool *new_pool(const ol_pool_options *options) {
  ol_pool *pool = calloc(1, sizeof *pool);
  if (!pool) return NULL;
  list *lists[] = {&pool->awaiting_load, &pool->awaiting_reload, &pool->decided, &pool->runs,
                   &pool->stirred,       &pool->flights,         &pool->cached};
  for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) list_init(lists[i]);
  pool->generation = pool->newest_generation = 1;
  pool->on_event = options->on_event;
  pool->context = options->context;
  pool->module_name = name_module(options);
  if (pool->module_name && table_init(&pool->tasks_by_name) && table_init(&pool->calls) &&
      table_init(&pool->entries) && os_random(&pool->secret, sizeof pool->secret) == 0)
    return pool;
  pool_free(pool);
  return NULL;
}

/* On success the launcher, if there was one, has passed to the backend. */
static int choose_backend(door_parts *door, const ol_pool_options *options) {
  if (door->backend) return 0;
  if (is_remote(options)) {
    /* Another machine may have a task of which this pool has not heard yet. */
    door->open_names = true;
    door->backend = remote_backend_new();
    return door->backend ? 0 : error_from_errno(options->error, "create a pool");
  }
  int status =
      door->launcher ? 0 : launcher_for_native_module(&door->launcher, options, options->error);
  if (status) return status;
  door->backend = local_backend_new(door->launcher);
  if (!door->backend) return error_from_errno(options->error, "create a pool");
  door->launcher = NULL;
  return 0;
}

int pool_create_for_door(ol_pool **result, uv_loop_t *loop, const ol_pool_options *options,
                         const door_parts *parts) {
  *result = NULL;
  door_parts door = *parts;
  ol_pool *pool = new_pool(options);
  int status = pool ? settings_resolve(&pool->settings, options, &door)
                    : error_from_errno(options->error, "create a pool");
  if (pool) pool->loop = loop;
  if (pool && status == 0) status = choose_backend(&door, options);
  if (pool && status == 0 && !loop) status = own_loop_create(pool, options->error);
  if (pool && status == 0)
    status = door.backend->open(door.backend, pool, pool->loop, &pool->settings, options);
  if (door.launcher) door.launcher->close(door.launcher);
  if (status == OL_ESYSTEM && options->error)
    os_blame_temporary_folder(options->error->message, sizeof options->error->message);
  if (!pool || status) {
    if (door.backend) door.backend->free(door.backend);
    if (pool) pool_free(pool);
    return status;
  }
  pool->door = door;
  *result = pool;
  loop_attach(pool);
  door.backend->start(door.backend);
  loop_update(pool);
  return 0;
}

int ol_pool_create_sized(ol_pool **pool, uv_loop_t *loop, const ol_pool_options *options,
                         size_t size) {
  if (!pool || !options) return OL_EINVAL;
  ol_pool_options widened;
  copy_sized(&widened, sizeof widened, options, size);
  return pool_create_for_door(pool, loop, &widened, &(door_parts){0});
}

static int begin_closing(ol_pool *pool, bool force, ol_closed_fn on_closed, void *context) {
  if (pool->forced || pool->state == POOL_GONE || (!force && pool->state != POOL_OPEN))
    return OL_ECLOSED;
  pool->on_closed[force].function = on_closed;
  pool->on_closed[force].context = context;
  pool->forced = force;
  if (pool->state == POOL_OPEN) pool->state = POOL_DRAINING;
  if (force) {
    outcome closed = outcome_failure(OL_ECLOSED, "the pool was destroyed");
    runs_fail(pool, &closed, true);
    pool_load_failed(pool, pool->generation, &closed);
    pool_load_failed(pool, pool->generation + 1, &closed);
  }
  pool_wake(pool);
  loop_update(pool);
  /* This refuses to wait inside a callback, or on the program's loop. */
  if (!on_closed) ol_pool_wait(pool);
  return 0;
}

int ol_pool_close(ol_pool *pool, ol_closed_fn on_closed, void *context) {
  return begin_closing(pool, false, on_closed, context);
}

int ol_pool_destroy(ol_pool *pool, ol_closed_fn on_closed, void *context) {
  return begin_closing(pool, true, on_closed, context);
}

void pool_continue_closing(ol_pool *pool) {
  bool due = pool->state == POOL_DRAINING ||
             (pool->state == POOL_STOPPING && pool->forced && !pool->force_is_passed_on);
  if (!due || pool->calls.count > 0) return;
  /* The accepted calls are done, so new code would come too late for any. */
  outcome closed = outcome_failure(OL_ECLOSED, "the pool is closing");
  pool_load_failed(pool, pool->generation + 1, &closed);
  if (pool->notices > 0) return;
  pool->state = POOL_STOPPING;
  pool->force_is_passed_on = pool->forced;
  pool->door.backend->close(pool->door.backend, pool->forced);
}

void pool_backend_closed(ol_pool *pool) {
  pool->state = POOL_STOPPED;
  pool_wake(pool);
}
