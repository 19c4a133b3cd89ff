/* The kernel keeps a list of children for each thread. */
#include "os/os.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the file's text, to free, or NULL. */
static char *read_text(const char *path) {
  FILE *file = fopen(path, "re");
  char *text = NULL;
  size_t room = 0;
  if (!file) return NULL;
  bool is_read = getdelim(&text, &room, '\0', file) > 0;
  fclose(file);
  if (is_read) return text;
  free(text);
  return NULL;
}

static void end_listed(const char *list, bool are_own);

/* It is stopped first, so that it starts no more children and their numbers stay theirs. */
static bool end_family(pid_t pid) { // NOLINT(misc-no-recursion)
  if (getpgid(pid) != getpgrp() || kill(pid, SIGSTOP) != 0) return false;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
  DIR *threads = opendir(path);
  for (struct dirent *thread; threads && (thread = readdir(threads));) {
    snprintf(path, sizeof path, "/proc/%d/task/%s/children", (int)pid, thread->d_name);
    if (*thread->d_name != '.') end_listed(path, false);
  }
  if (threads) closedir(threads);
  return kill(pid, SIGKILL) == 0;
}

static void end_listed(const char *list, bool are_own) { // NOLINT(misc-no-recursion)
  char *text = read_text(list), *rest = text, how[1];
  for (pid_t pid; rest && (pid = (pid_t)strtol(rest, &rest, 10)) > 0;)
    if (end_family(pid) && are_own) os_reap(pid, how, sizeof how);
  free(text);
}

/* Not if /proc belongs to another namespace, or the main thread has ended: then any thread may have
 * inherited the program's own children. */
static bool can_trust_lists(void) {
  char *status = read_text("/proc/self/stat");
  bool can = status && strtol(status, NULL, 10) == getpid() && strrchr(status, ')')[2] != 'Z';
  free(status);
  return can;
}

void os_end_children_of_thread(void) {
  if (can_trust_lists()) end_listed("/proc/thread-self/children", true);
}
