#ifndef SERVE_HOST_POOL_SERVICE_H
#define SERVE_HOST_POOL_SERVICE_H

#include "serve/service.h"

/* Makes the `service` member of a host answer from that host's pool. */
void pool_service_init(service *self);

#endif
