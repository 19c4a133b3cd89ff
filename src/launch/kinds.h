/* The three kinds of worker that C can start. The launchers are made of these. */
#ifndef LAUNCH_KINDS_H
#define LAUNCH_KINDS_H

#include "launch/launcher.h"
#include "worker/native.h"

/* process.c */

typedef struct {
  char *const *argv;
  char *const *envp;    /* or NULL, for the owner's */
  char *variable;       /* one more NAME=VALUE, or NULL */
  const int *extra_fds; /* numbered from TICKET_EXTRA_FD */
  size_t extra_count;
} process_command;

int process_start(launch *launch, const process_command *command, ol_error *error);
bool process_kill(launcher *self, launch *launch);
/* Kills and reaps it now. No `on_exit` follows. */
void process_abort(launch *launch);
/* A copy of a NULL-ended array in one block to free, or NULL. */
char **copy_strings(char *const *strings);

/* thread.c */

int thread_start(launch *launch, const native_source *source, ol_error *error);
void thread_detach(launcher *self, launch *launch);

/* in_loop.c */

int in_loop_start(launch *launch, const native_source *source, ol_error *error);
void in_loop_detach(launcher *self, launch *launch);

#endif
