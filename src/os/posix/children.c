#include "os/os.h"

/* POSIX does not say which thread started a process. */
void os_end_children_of_thread(void) {}
