/* --watch: notices that a module has changed, and that its writer has finished. For a script, the
 * scripts and JSON files in its folder and below count too. */
#ifndef SERVE_HOST_FILE_WATCH_H
#define SERVE_HOST_FILE_WATCH_H

#include <uv.h>

typedef struct file_watch file_watch;

/* `module` outlives the watch. NULL if memory ran out. */
file_watch *file_watch_start(uv_loop_t *loop, const char *module, void (*on_change)(void *context),
                             void *context);
void file_watch_close(file_watch *self);

#endif
