/* The pool's tasks by name: those that the module declared, and those that calls named before. */
#include <stdio.h>
#include <string.h>

#include "engine/state.h"

enum { MOST_NAMES = 1 << 16, LONGEST_NAME = 8192 };

static uint64_t hash_name(const ol_pool *pool, const char *name) {
  return hash_bytes(pool->secret, name, strlen(name));
}

task *task_find(ol_pool *pool, const char *name) {
  if (pool->last_task && strcmp(pool->last_task->name, name) == 0) return pool->last_task;
  uint64_t hash = hash_name(pool, name);
  for (table_link *link = table_chain(&pool->tasks_by_name, hash); link; link = link->next) {
    task *found = CONTAINER_OF(link, task, by_name);
    if (link->hash == hash && strcmp(found->name, name) == 0) return pool->last_task = found;
  }
  return NULL;
}

task *task_stray(const char *name) {
  size_t length = strnlen(name, LONGEST_NAME);
  task *self = calloc(1, sizeof *self + length + 1);
  if (!self) return NULL;
  memcpy(self->name, name, length);
  self->stray = true;
  lanes_init(&self->gate);
  list_init(&self->marked);
  list_init(&self->stirred);
  return self;
}

/* The array doubles whenever the count reaches a power of two. */
static bool make_room(ol_pool *pool) {
  size_t count = pool->task_count;
  if (count & (count - 1)) return true;
  task **tasks = realloc(pool->tasks, (count ? 2 * count : 1) * sizeof(task *));
  if (tasks) pool->tasks = tasks;
  return tasks;
}

int task_intern(ol_pool *pool, const char *name, task **result) {
  *result = task_find(pool, name);
  if (*result) return 0;
  if (pool->task_count == MOST_NAMES || strlen(name) > LONGEST_NAME) return OL_ETOOBIG;
  task *self = make_room(pool) ? task_stray(name) : NULL;
  if (!self) return OL_ENOMEM;
  self->stray = false;
  self->number = (uint16_t)pool->task_count;
  int status = pool->door.backend->name_task(pool->door.backend, self->number, self->name);
  if (status) {
    task_free(self);
    return status;
  }
  table_add(&pool->tasks_by_name, &self->by_name, hash_name(pool, name));
  *result = pool->tasks[pool->task_count++] = self;
  return 0;
}

void task_free(task *self) {
  free(self->times);
  free(self);
}

bool task_is_known(const ol_pool *pool, const task *self) {
  return self->declared || (pool->loaded && !pool->door.open_names);
}

void task_describe_missing(const ol_pool *pool, const task *missing, char *text, size_t size) {
  size_t used = (size_t)snprintf(text, size, "task \"%.100s\" is not in %.200s", missing->name,
                                 pool->module_name);
  const char *joint = "; it has: ";
  for (size_t i = 0; i < pool->task_count && used < size; i++) {
    if (!pool->tasks[i]->declared) continue;
    used += (size_t)snprintf(text + used, size - used, "%s%s", joint, pool->tasks[i]->name);
    joint = ", ";
  }
  if (used >= size) memcpy(text + size - sizeof "...", "...", sizeof "...");
}

bool ol_pool_has_task(ol_pool *pool, const char *name) {
  const task *found = task_find(pool, name);
  return found && found->declared;
}
