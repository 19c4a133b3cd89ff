/* Resolves addresses as a browser does, by the WHATWG URL standard, for http, https and file. */
#ifndef LINKS_BASE_URL_H
#define LINKS_BASE_URL_H

#include "links/base/text.h"

typedef enum { URL_WEB, URL_FILE, URL_OTHER_SCHEME, URL_INVALID } url_kind;

/* A finished address, and offsets into it. */
typedef struct {
  span address;
  size_t root;  /* where a link that starts with a slash goes */
  size_t floor; /* what `..` cannot remove */
  size_t query; /* the question mark, or the end */
} url_base;

typedef struct {
  text address;  /* without credentials and fragment */
  text fragment; /* as written */
  bool relative; /* the link named no host */
} url;

url_base url_base_of(span address);
/* Without a `base`, only absolute links are valid. Reuses the memory of `out`. */
url_kind url_resolve(const url_base *base, span link, url *out);
void url_free(url *self);

/* The scheme, host and port of a finished address. */
span url_origin(const char *address);

void url_decode(text *out, span encoded);
/* Like url_decode, but %2F stays, since no file name holds a slash. */
void url_decode_path(text *out, span encoded);
void url_encode_file_path(text *out, span path);

#endif
