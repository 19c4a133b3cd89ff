/* Makes the engine's allocations and system calls fail on purpose, on any thread. */
#ifndef SCARCITY_SABOTEUR_H
#define SCARCITY_SABOTEUR_H

#include <stdbool.h>

/* From now on, `count` of them fail, beginning with the one numbered `first`, from 1. */
void sabotage_begin(long first, long count);
/* Whether any has failed since. */
bool sabotage_end(void);

#endif
