#include <ftw.h>
#include <offloop.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"
#include "os/linux/cpus.h"

#if TEST_POSIX
TEST(every_online_cpu_counts) { CHECK_EQ(ol_available_cpus(), sysconf(_SC_NPROCESSORS_ONLN)); }
#else
static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

/* `files` is pairs of a path and its text, where NULL makes a folder, and ends with NULL. */
static int quota_with(const char *const *files) {
  char root[] = "/tmp/offloop-cgroup-XXXXXX";
  CHECK(mkdtemp(root));
  CHECK_OK(chdir(root));
  for (; files[0]; files += 2) {
    FILE *file = files[1] ? fopen(files[0], "w") : NULL;
    CHECK(file ? fputs(files[1], file) >= 0 && fclose(file) == 0 : mkdir(files[0], 0700) == 0);
  }
  int quota = os_cpu_quota("cgroup", root);
  CHECK_OK(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
  return quota;
}

#define QUOTA_WITH(...) quota_with((const char *[]){__VA_ARGS__, NULL})

TEST(a_container_quota_limits_the_cpus) {
  CHECK_EQ(QUOTA_WITH("cgroup", "0::/\n", "cpu.max", "200000 100000\n"), 2);
  CHECK_EQ(QUOTA_WITH("cgroup", "0::/\n", "cpu.max", "150000 100000\n"), 2);
  CHECK_EQ(QUOTA_WITH("cgroup", "0::/\n", "cpu.max", "5000 100000\n"), 1);
  CHECK_EQ(QUOTA_WITH("cgroup", "0::/\n", "cpu.max", "max 100000\n"), 0);
}

TEST(the_tightest_ancestor_counts) {
  CHECK_EQ(QUOTA_WITH("cgroup", "0::/a/b\n", "a", NULL, "a/b", NULL, "a/cpu.max", "300000 100000\n",
                      "a/b/cpu.max", "800000 100000\n"),
           3);
}

TEST(a_version_one_quota_counts_even_when_the_group_is_the_mount_point) {
  CHECK_EQ(QUOTA_WITH("cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n", "cpu", NULL,
                      "cpu/cpu.cfs_quota_us", "200000\n", "cpu/cpu.cfs_period_us", "100000\n"),
           2);
  CHECK_EQ(QUOTA_WITH("cgroup", "4:cpu:/\n", "cpu", NULL, "cpu/cpu.cfs_quota_us", "-1\n",
                      "cpu/cpu.cfs_period_us", "100000\n"),
           0);
}

TEST(affinity_limits_the_cpus) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK_OK(sched_setaffinity(0, sizeof one, &one));
  CHECK_EQ(ol_available_cpus(), 1);
}
#endif
