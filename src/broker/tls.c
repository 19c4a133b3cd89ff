#include "broker/tls.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"

/* Constants of OpenSSL's binary interface. */
enum {
  VERIFY_PEER = 1,
  ERROR_WANT_READ = 2,
  ERROR_ZERO_RETURN = 6,
  BIO_CTRL_PENDING = 10,
  CTRL_SET_SERVER_NAME = 55,
  CTRL_SET_LEAST_VERSION = 123,
  TLS_1_2 = 0x0303
};

#define FUNCTIONS(X)                                                                               \
  X(void *, TLS_client_method, void)                                                               \
  X(void *, SSL_CTX_new, void *)                                                                   \
  X(void, SSL_CTX_free, void *)                                                                    \
  X(int, SSL_CTX_set_default_verify_paths, void *)                                                 \
  X(void, SSL_CTX_set_verify, void *, int, void *)                                                 \
  X(void *, SSL_new, void *)                                                                       \
  X(void, SSL_free, void *)                                                                        \
  X(int, SSL_set1_host, void *, const char *)                                                      \
  X(long, SSL_ctrl, void *, int, long, const void *)                                               \
  X(void, SSL_set_bio, void *, void *, void *)                                                     \
  X(void, SSL_set_connect_state, void *)                                                           \
  X(int, SSL_read, void *, void *, int)                                                            \
  X(int, SSL_write, void *, const void *, int)                                                     \
  X(int, SSL_get_error, void *, int)                                                               \
  X(long, SSL_get_verify_result, void *)                                                           \
  X(void *, BIO_s_mem, void)                                                                       \
  X(void *, BIO_new, void *)                                                                       \
  X(int, BIO_read, void *, void *, int)                                                            \
  X(int, BIO_write, void *, const void *, int)                                                     \
  X(long, BIO_ctrl, void *, int, long, void *)                                                     \
  X(const char *, X509_verify_cert_error_string, long)                                             \
  X(unsigned long, ERR_get_error, void)                                                            \
  X(const char *, ERR_reason_error_string, unsigned long)                                          \
  X(void, ERR_clear_error, void)

struct tls_library {
  void *library, *context;
#define DECLARE(result, name, ...) result (*(name))(__VA_ARGS__);
  FUNCTIONS(DECLARE)
};

struct tls_stream {
  const tls_library *with;
  void *ssl, *incoming, *outgoing;
};

/* Node brings its own OpenSSL, and a second one would bind to parts of that. */
static void *open_library(void) {
  bool is_present = dlsym(RTLD_DEFAULT, "SSL_CTX_new_ex");
#ifdef __APPLE__
  const char *homebrew = "/opt/homebrew/lib/libssl.3.dylib";
  const char *name = access(homebrew, R_OK) == 0 ? homebrew : "libssl.3.dylib";
#else
  const char *name = "libssl.so.3";
#endif
  return dlopen(is_present ? NULL : name, RTLD_NOW | RTLD_NODELETE);
}

int tls_load(tls_library **result, ol_error *error) {
  tls_library *self = *result = calloc(1, sizeof *self);
  if (!self) return error_from_errno(error, "set up TLS");
  bool found = (self->library = open_library());
#define FIND(result, name, ...) found = found && (self->name = dlsym(self->library, #name));
  FUNCTIONS(FIND)
  if (!found)
    return error_set(error, OL_ENOTSUP,
                     "rediss:// needs TLS from OpenSSL 3 (libssl.so.3), which was not found");
  self->context = self->SSL_CTX_new(self->TLS_client_method());
  if (!self->context || !self->SSL_CTX_set_default_verify_paths(self->context))
    return error_set(error, OL_ENOTSUP, "OpenSSL cannot set up TLS");
  self->SSL_CTX_set_verify(self->context, VERIFY_PEER, NULL);
  return 0;
}

void tls_unload(tls_library *self) {
  if (!self) return;
  if (self->context) self->SSL_CTX_free(self->context);
  if (self->library) dlclose(self->library);
  free(self);
}

static bool is_address(const char *host) {
  struct in_addr address;
  return strchr(host, ':') || inet_pton(AF_INET, host, &address) == 1;
}

tls_stream *tls_open(tls_library *library, const char *host) {
  tls_stream *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  self->with = library;
  self->ssl = library->SSL_new(library->context);
  if (self->ssl) {
    self->incoming = library->BIO_new(library->BIO_s_mem());
    self->outgoing = library->BIO_new(library->BIO_s_mem());
    library->SSL_set_bio(self->ssl, self->incoming, self->outgoing);
    library->SSL_set_connect_state(self->ssl);
  }
  if (self->incoming && self->outgoing && library->SSL_set1_host(self->ssl, host) &&
      library->SSL_ctrl(self->ssl, CTRL_SET_LEAST_VERSION, TLS_1_2, NULL) &&
      (is_address(host) || library->SSL_ctrl(self->ssl, CTRL_SET_SERVER_NAME, 0, host)))
    return self;
  tls_close(self);
  return NULL;
}

void tls_close(tls_stream *self) {
  if (self && self->ssl) self->with->SSL_free(self->ssl);
  free(self);
}

bool tls_receive(tls_stream *self, const char *data, size_t size) {
  return self->with->BIO_write(self->incoming, data, (int)size) == (int)size;
}

static int judge(tls_stream *self, int count, ol_error *error) {
  if (count > 0) return count;
  const tls_library *with = self->with;
  int kind = with->SSL_get_error(self->ssl, count);
  if (kind == ERROR_WANT_READ) return 0;
  if (kind == ERROR_ZERO_RETURN) return error_set(error, -1, "it closed the connection");
  long verdict = with->SSL_get_verify_result(self->ssl);
  const char *reason = with->ERR_reason_error_string(with->ERR_get_error());
  with->ERR_clear_error();
  if (!verdict) return error_set(error, -1, "TLS failed: %s", reason ? reason : "no reason given");
  return error_set(error, -1, "its certificate is not accepted: %s",
                   with->X509_verify_cert_error_string(verdict));
}

int tls_read(tls_stream *self, char *room, int size, ol_error *error) {
  self->with->ERR_clear_error();
  return judge(self, self->with->SSL_read(self->ssl, room, size), error);
}

int tls_write(tls_stream *self, const char *data, int size, ol_error *error) {
  self->with->ERR_clear_error();
  return judge(self, self->with->SSL_write(self->ssl, data, size), error);
}

void tls_drain(tls_stream *self, resp_buffer *wire) {
  long size = self->with->BIO_ctrl(self->outgoing, BIO_CTRL_PENDING, 0, NULL);
  char *room = size > 0 ? resp_extend(wire, (size_t)size) : NULL;
  if (room) self->with->BIO_read(self->outgoing, room, (int)size);
}
