/* What worker/host.js needs to run the threads of the offloop command. */
#include "runner.h"

static void free_ticket(napi_env env, void *ticket, void *hint) {
  (void)env, (void)hint;
  worker_ticket_free(ticket);
}

/* An object whose `address` stays valid for as long as the object does. */
static napi_value wrap_ticket(napi_env env, worker_ticket *ticket) {
  napi_value object = js_object(env), address;
  if (!ticket || napi_wrap(env, object, ticket, free_ticket, NULL, NULL) != napi_ok) {
    worker_ticket_free(ticket);
    return js_throw(env, OL_ESYSTEM, "cannot join a pool: only the offloop command starts a host");
  }
  if (napi_create_bigint_uint64(env, (uintptr_t)ticket, &address) == napi_ok)
    js_set(env, object, "address", address);
  return object;
}

/* openHost() -> the host's own ticket, with the descriptor of its `socket` */
JS_FUNCTION(open_host, 1) {
  (void)argv;
  worker_ticket *ticket = worker_ticket_from_environment();
  int socket = ticket ? worker_host_socket(ticket) : -1;
  napi_value object = wrap_ticket(env, ticket);
  if (object) js_set_number(env, object, "socket", socket);
  return object;
}

/* seatTicket(host, seat) -> a worker's ticket */
JS_FUNCTION(seat_ticket, 2) {
  void *host = NULL;
  napi_unwrap(env, argv[0], &host);
  unsigned seat = (unsigned)js_to_number(env, argv[1]);
  return wrap_ticket(env, host ? worker_ticket_for_seat(host, seat) : NULL);
}

void export_host(napi_env env, napi_value exports) {
  js_export(env, exports, "openHost", open_host);
  js_export(env, exports, "seatTicket", seat_ticket);
}
