#ifndef SERVE_HTTP_LISTENER_H
#define SERVE_HTTP_LISTENER_H

#include <netinet/in.h>
#include <offloop.h>

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} socket_address;

typedef struct {
  int fd;
  bool is_loopback;
  char url[320]; /* http://HOST:PORT, with the port that it got */
} listener;

/* Opens a listening socket. Returns 0, or OL_ESYSTEM and the cause. */
int listener_open(listener *self, const char *host, int port, ol_error *error);

/* Prints the line that tells people and scripts that requests will now be answered. */
void listener_announce(const listener *self);

/* Whether only this machine can reach a listening socket. */
bool listener_is_loopback(int fd);

/* Raises the limit on open files, and returns how many of the `wanted` connections fit under it
 * while `reserved` descriptors stay free for other uses. */
int64_t listener_capacity(int64_t wanted, int64_t reserved);

#endif
