/* Where the threads of one pool leave ArrayBuffers for each other.
 * shared/depot.js is the other half. */
#ifndef ADDON_DEPOT_H
#define ADDON_DEPOT_H

#include "js.h"

void export_depot(napi_env env, napi_value exports);

#endif
