/* Requests that the service answers, and how its results become replies. */
#ifndef SERVE_SITE_CALL_H
#define SERVE_SITE_CALL_H

#include "serve/site/site.h"

void call_task(const site *owner, http_exchange *exchange, const char *task);
void call_report(const site *owner, http_exchange *exchange, report_kind kind);

#endif
