/* Which code is in use: the first load, reloads, and those who wait for them. */
#include "engine/state.h"

static void decide_all(ol_pool *pool, list *notices, const outcome *failure) {
  kept_outcome *kept = failure && !list_empty(notices) ? outcome_keep(failure) : NULL;
  LIST_EACH (link, notices)
    call_decide(pool, CONTAINER_OF(link, call, link), failure ? failure->status : 0, kept);
  kept_release(kept);
}

static int add_notice(ol_pool *pool, list *notices, ol_result_fn function, void *context) {
  if (pool->state != POOL_OPEN) return OL_ECLOSED;
  call *notice = call_new(pool, NULL, &(ol_request){.on_done = function, .context = context});
  if (!notice) return OL_ENOMEM;
  list_append(notices, &notice->link);
  return 0;
}

int ol_pool_ready(ol_pool *pool, ol_result_fn on_ready, void *context) {
  int status = add_notice(pool, &pool->awaiting_load, on_ready, context);
  if (status) return status;
  if (pool->loaded)
    decide_all(pool, &pool->awaiting_load, NULL);
  else
    pool->door.backend->load(pool->door.backend);
  loop_update(pool);
  return 0;
}

int ol_pool_reload(ol_pool *pool, ol_result_fn on_reloaded, void *context) {
  int status = add_notice(pool, &pool->awaiting_reload, on_reloaded, context);
  if (status) return status;
  pool->door.backend->reload(pool->door.backend, ++pool->newest_generation);
  loop_update(pool);
  return 0;
}

bool pool_declare(ol_pool *pool, uint64_t generation, const char *name,
                  const task_declaration *declaration) {
  if (generation < pool->generation) return true;
  task *task;
  int status = task_intern(pool, name, &task);
  if (status) return status != OL_ENOMEM;
  if (generation == pool->generation && !task->declared) {
    task->declared = true;
    task->declaration = *declaration;
    admission_stir(pool, task);
  } else if (generation > pool->generation && generation >= task->next_generation) {
    task->next_generation = generation;
    task->next_declaration = *declaration;
  }
  return true;
}

static void switch_generation(ol_pool *pool, uint64_t generation) {
  pool->generation = generation;
  if (generation > pool->newest_generation) pool->newest_generation = generation;
  for (size_t i = 0; i < pool->task_count; i++) {
    task *task = pool->tasks[i];
    task->declared = task->next_generation == generation;
    task->declaration = task->declared ? task->next_declaration : (task_declaration){0};
  }
  sharing_clear(pool);
  decide_all(pool, &pool->awaiting_reload, NULL);
}

void pool_loaded(ol_pool *pool, uint64_t generation) {
  if (generation > pool->generation)
    switch_generation(pool, generation);
  else if (pool->loaded)
    return;
  pool->loaded = true;
  for (size_t i = 0; i < pool->task_count; i++) admission_stir(pool, pool->tasks[i]);
  decide_all(pool, &pool->awaiting_load, NULL);
}

void pool_load_failed(ol_pool *pool, uint64_t generation, const outcome *failure) {
  if (generation > pool->generation) {
    decide_all(pool, &pool->awaiting_reload, failure);
  } else {
    decide_all(pool, &pool->awaiting_load, failure);
    runs_fail(pool, failure, false);
  }
}
