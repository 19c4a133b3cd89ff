#include "os/linux/cpus.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/os.h"

/* Reads the first two numbers of a file. "max", like anything that is missing, gives 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
  char path[PATH_MAX + 32], text[64], *rest;
  numbers[0] = numbers[1] = 0;
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (!file) return;
  if (fgets(text, sizeof text, file)) {
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
  }
  fclose(file);
}

static int quota_of(const char *folder, bool unified) {
  long long quota[2], period[2];
  read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
  period[0] = quota[1];
  if (!unified) read_numbers(folder, "cpu.cfs_period_us", period);
  if (quota[0] <= 0 || period[0] <= 0) return 0;
  long long cpus = (quota[0] - 1) / period[0] + 1;
  return cpus < INT_MAX ? (int)cpus : INT_MAX;
}

static int tighter(int a, int b) { return a == 0 || (b != 0 && b < a) ? b : a; }

/* Any ancestor may hold the quota. In a container the mount point is itself the container's group,
 * and the folders that `group` names may not exist. */
static int quota_along(const char *root, const char *group, bool unified) {
  char folder[PATH_MAX];
  const char *controller = unified ? "" : "/cpu";
  size_t top = strlen(root) + strlen(controller);
  if (snprintf(folder, sizeof folder, "%s%s%s", root, controller, group) >= (int)sizeof folder)
    return 0;
  for (int quota = 0;;) {
    quota = tighter(quota, quota_of(folder, unified));
    char *slash = strrchr(folder + top, '/');
    if (!slash) return quota;
    *slash = '\0';
  }
}

static bool lists_cpu(char *controllers) {
  for (const char *name; (name = strsep(&controllers, ","));)
    if (strcmp(name, "cpu") == 0) return true;
  return false;
}

int os_cpu_quota(const char *membership, const char *root) {
  FILE *file = fopen(membership, "re");
  if (!file) return 0;
  int quota = 0;
  char line[PATH_MAX];
  while (fgets(line, sizeof line, file)) {
    line[strcspn(line, "\n")] = '\0';
    char *group = line;
    strsep(&group, ":");
    char *controllers = strsep(&group, ":");
    if (!group) continue;
    bool unified = *controllers == '\0';
    if (unified || lists_cpu(controllers))
      quota = tighter(quota, quota_along(root, group, unified));
  }
  fclose(file);
  return quota;
}

int os_cpus(void) {
  cpu_set_t allowed;
  int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                 ? CPU_COUNT(&allowed)
                 : (int)sysconf(_SC_NPROCESSORS_ONLN);
  return tighter(cpus < 1 ? 1 : cpus, os_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}
