#ifndef SERVE_FILES_MEDIA_TYPE_H
#define SERVE_FILES_MEDIA_TYPE_H

/* The Content-Type for a file of this name. */
const char *media_type_of(const char *name);

#endif
