/* The way from a request to the backend: cache, coalescing, the pool's limits, the task's limit.
 *
 * A run that is queued before its task's declaration is known is marked, and goes straight on, so a
 * cold pool works while its owner is busy. If the task turns out to declare sharing or a limit, its
 * marked runs come back, recalled or returned by a worker, and pass through here in their order. */
#include <string.h>

#include "engine/state.h"

static bool gate_is_shut(const task *task) {
  int64_t limit = task->declaration.concurrency;
  return limit > 0 && task->active >= (uint64_t)limit;
}

static bool must_wait_at_gate(const task *task) {
  return gate_is_shut(task) || lanes_occupied(&task->gate);
}

bool admission_has_room(ol_pool *pool, const task *task, size_t input_size) {
  const pool_settings *settings = &pool->settings;
  if (pool->run_bytes > 0 && pool->run_bytes + input_size > settings->max_queue_bytes) return false;
  if (pool->live_runs < settings->max_queue) return true;
  if (pool->gated_runs >= settings->max_queue && must_wait_at_gate(task)) return false;
  backend *backend = pool->door.backend;
  uint64_t beyond = pool->live_runs - settings->max_queue;
  return beyond < backend->capacity(backend, false) || beyond < backend->capacity(backend, true);
}

uint64_t pool_backlog(ol_pool *pool) {
  if (pool->live_runs == 0) return 0;
  uint64_t capacity = pool->door.backend->capacity(pool->door.backend, true);
  uint64_t beyond = pool->live_runs > capacity ? pool->live_runs - capacity : 0;
  return beyond > pool->gated_runs ? beyond : pool->gated_runs;
}

void pool_limit_queue(ol_pool *pool, uint64_t runs) { pool->settings.max_queue = runs; }

ol_worker_id pool_free_worker(ol_pool *pool) {
  backend *backend = pool->door.backend;
  return pool->state == POOL_OPEN && backend->free_worker ? backend->free_worker(backend) : 0;
}

char *pool_lend_input(ol_pool *pool, size_t size) {
  backend *backend = pool->door.backend;
  return backend->lend_input ? backend->lend_input(backend, size) : NULL;
}

static void gate_or_send(ol_pool *pool, engine_run *run) {
  task *task = run->task;
  if (!must_wait_at_gate(task)) {
    run_send(pool, run);
    return;
  }
  run->place = RUN_GATED;
  pool->gated_runs++;
  list_append(&task->gate.lists[public_of(run)->lane], &public_of(run)->link);
}

static unsigned sharing_of(const call *call) {
  if (call->sharing == OL_NONE) return 0;
  return call->sharing ? (unsigned)call->sharing : call->task->declaration.flags;
}

static share_key key_of(task *task, ol_bytes given, ol_bytes input, unsigned format) {
  return given.data ? (share_key){task, given, KEY_GIVEN} : (share_key){task, input, format};
}

/* Answers a call from the cache, or adds it to an equal run. */
static void share(ol_pool *pool, call *call, const entry *entry) {
  if (entry->result) {
    COUNT(pool, call->task, cached);
    call->source = OL_CACHED;
    call_decide(pool, call, 0, entry->result);
    return;
  }
  COUNT(pool, call->task, coalesced);
  call->source = OL_COALESCED;
  call_wait_for(call, entry->run);
  if (sharing_of(call) & OL_CACHE) entry->run->stores = true;
  run_promote(pool, entry->run, call->lane);
}

static bool needs_admission(const task *task) {
  return task->declaration.flags || task->declaration.concurrency > 0;
}

/* The second pass of a marked run that is loose again. */
static void readmit(ol_pool *pool, engine_run *run) {
  call *call = first_call(run);
  if (!run->entry && call->sharing == 0 && sharing_of(call) &&
      run->calls.next == run->calls.previous) {
    share_key key = key_of(run->task, run->key ? run->key->outcome.output : (ol_bytes){0},
                           public_of(run)->input, public_of(run)->format);
    uint64_t hash;
    entry *entry = sharing_find(pool, &key, sharing_of(call) & OL_CACHE, &hash);
    if (entry) {
      share(pool, call, entry);
      run_free(pool, run);
      return;
    }
    run->stores = sharing_open(pool, run, &key, hash) && sharing_of(call) & OL_CACHE;
  }
  gate_or_send(pool, run);
}

static void resume_marked(ol_pool *pool, task *task) {
  if (!task_is_known(pool, task)) {
    /* Returned by a worker whose code a reload has replaced since. */
    LIST_EACH (link, &task->marked) {
      engine_run *run = CONTAINER_OF(link, engine_run, in_marked);
      public_of(run)->marked = true;
      if (run->place == RUN_LOOSE) run_send(pool, run);
    }
    return;
  }
  while (!list_empty(&task->marked)) {
    engine_run *run = CONTAINER_OF(task->marked.next, engine_run, in_marked);
    /* A worker has it and will return it. Those behind it wait, to keep their order. */
    if (needs_admission(task) && !run_recall(pool, run)) return;
    list_remove(&run->in_marked);
    public_of(run)->marked = false;
    LIST_EACH (link, &run->calls) call_apply_timeout(pool, CONTAINER_OF(link, call, link));
    if (run->place == RUN_LOOSE) readmit(pool, run);
  }
}

void admission_stir(ol_pool *pool, task *task) {
  if (!list_empty(&task->stirred) || (list_empty(&task->marked) && !lanes_occupied(&task->gate)))
    return;
  list_append(&pool->stirred, &task->stirred);
  pool_wake(pool);
}

void admission_resume(ol_pool *pool) {
  for (list *link; (link = list_shift(&pool->stirred));) {
    task *stirred = CONTAINER_OF(link, task, stirred);
    resume_marked(pool, stirred);
    while (!gate_is_shut(stirred) && (link = lanes_shift(&stirred->gate, ~0U))) {
      pool->gated_runs--;
      run_send(pool, engine_of(CONTAINER_OF(link, run, link)));
    }
  }
}

static int refuse(ol_pool *pool, task *task, size_t input_size) {
  COUNT(pool, task, refused);
  pool->has_refused = true;
  pool->refused_size = input_size;
  pool->refused_task = task->stray ? NULL : task;
  pool->has_settled = false;
  return OL_EQUEUEFULL;
}

/* Every run has one call of its own, and the new call is counted already. */
static bool has_room_for_waiter(const ol_pool *pool) {
  return pool->calls.count - pool->live_runs <= pool->settings.max_waiters;
}

static void accept_call(ol_pool *pool, call *call, ol_id *id) {
  COUNT(pool, call->task, submitted);
  if (id) *id = call->by_id.hash;
  call_apply_timeout(pool, call);
}

static void dispatch(ol_pool *pool, engine_run *run, bool known) {
  task *task = run->task;
  if (public_of(run)->worker || (known && !needs_admission(task) && !lanes_occupied(&task->gate))) {
    run_send(pool, run);
  } else if (known && list_empty(&task->marked)) {
    gate_or_send(pool, run);
  } else {
    list_append(&task->marked, &run->in_marked);
    public_of(run)->marked = !known;
    if (!known) run_send(pool, run);
  }
}

static int admit(ol_pool *pool, call *call, const ol_request *request, ol_id *id) {
  task *task = call->task;
  bool known = task_is_known(pool, task), missing = known && !task->declared;
  unsigned sharing = missing ? 0 : sharing_of(call);
  share_key key = key_of(task, request->key, request->input, request->format);
  uint64_t hash = 0;
  entry *entry = sharing ? sharing_find(pool, &key, sharing & OL_CACHE, &hash) : NULL;
  if (missing || entry) {
    if (!has_room_for_waiter(pool)) return refuse(pool, task, 0);
    accept_call(pool, call, id);
    if (entry)
      share(pool, call, entry);
    else
      call_decide(pool, call, OL_ENOTASK, NULL);
    return 0;
  }

  if (!request->worker && !admission_has_room(pool, task, request_bytes(request)))
    return refuse(pool, task, request_bytes(request));
  engine_run *run;
  int status = run_new(pool, call, request, &run);
  if (status) return status;
  run->stores = sharing & OL_CACHE;
  bool keeps_key = !known && call->sharing == 0 && request->key.data;
  if (keeps_key) run->key = outcome_keep(&(outcome){.output = request->key});
  if ((keeps_key && !run->key) || (sharing && !sharing_open(pool, run, &key, hash))) {
    call_take_from(run);
    run_free(pool, run);
    return OL_ENOMEM;
  }
  accept_call(pool, call, id);
  dispatch(pool, run, known);
  return 0;
}

static int check_request(const ol_request *request) {
  if (request->input.size > OL_MAX_PAYLOAD || request->key.size > OL_MAX_PAYLOAD) return OL_ETOOBIG;
  bool valid = request->task && (request->input.data || request->input.size == 0) &&
               request->format <= UINT8_MAX && (unsigned)request->priority <= OL_LOW &&
               request->timeout >= OL_UNLIMITED && request->retries >= OL_UNLIMITED &&
               request->sharing >= OL_NONE && request->sharing <= (OL_COALESCE | OL_CACHE);
  return valid ? 0 : OL_EINVAL;
}

static int submit(ol_pool *pool, const ol_request *request, ol_id *id) {
  int status = check_request(request);
  if (status) return status;
  if (pool->state != POOL_OPEN) return OL_ECLOSED;
  task *task = task_find(pool, request->task);
  /* Once the module's names are known, made-up ones must not pile up. */
  if (!task && pool->loaded && !pool->door.open_names)
    task = task_stray(request->task);
  else if (!task)
    status = task_intern(pool, request->task, &task);
  if (!task) return status ? status : OL_ENOMEM;

  call *call = call_new(pool, task, request);
  if (!call) {
    if (task->stray) task_free(task);
    return OL_ENOMEM;
  }
  status = admit(pool, call, request, id);
  if (status) call_discard(pool, call);
  loop_update(pool);
  return status;
}

int ol_submit_sized(ol_pool *pool, const ol_request *request, size_t size, ol_id *id) {
  if (id) *id = 0;
  if (!request) return OL_EINVAL;
  if (size >= sizeof *request) return submit(pool, request, id);
  ol_request widened = {0};
  return submit(pool, memcpy(&widened, request, size), id);
}
