#ifndef ENGINE_HISTOGRAM_H
#define ENGINE_HISTOGRAM_H

#include <offloop.h>

void histogram_add(ol_histogram *self, const ol_histogram *other);

#endif
