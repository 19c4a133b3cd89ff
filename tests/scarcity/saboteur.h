/* Makes the engine's allocations and system calls fail on purpose, on any thread, and in worker
 * processes that run this program. */
#ifndef SCARCITY_SABOTEUR_H
#define SCARCITY_SABOTEUR_H

#include <stdbool.h>

/* Call it first, also in a worker process. */
void sabotage_set_up(void);
/* From now on, `count` of them fail, beginning with the one numbered `first`, from 1. */
void sabotage_begin(long first, long count);
/* Whether any has failed since. */
bool sabotage_end(void);
/* From now on, this function always fails. Call it before any thread starts. */
void sabotage_every(const char *name);

#endif
