#ifndef OS_LINUX_CPUS_H
#define OS_LINUX_CPUS_H

/* The tightest CPU quota, rounded up, on the cgroups that `membership` (in the format of
 * /proc/self/cgroup) names under the mount point `root`. 0 without a quota. */
int os_cpu_quota(const char *membership, const char *root);

#endif
