#ifndef SERVE_FILES_FILES_H
#define SERVE_FILES_FILES_H

#include "serve/site/site.h"

/* Answers a GET or HEAD with the file `name` in the static folder, or through site_not_found. */
void files_serve(site *owner, http_exchange *exchange, const char *name);

#endif
