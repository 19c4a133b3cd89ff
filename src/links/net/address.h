#ifndef LINKS_NET_ADDRESS_H
#define LINKS_NET_ADDRESS_H

#include <sys/socket.h>

/* Private is anything that the internet at large cannot reach, link-local included. */
typedef enum { ADDRESS_LOOPBACK, ADDRESS_PRIVATE, ADDRESS_PUBLIC } address_class;

address_class address_classify(const struct sockaddr *address);

#endif
