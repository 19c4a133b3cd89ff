/* Everything that is particular to Linux. Unless a comment says otherwise, a function that returns
 * an int gives a descriptor or 0 on success, and -1 with errno set on failure. Every descriptor is
 * close-on-exec. */
#ifndef OS_OS_H
#define OS_OS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

/* clock.c */

/* Nanoseconds on a clock that all processes of this machine share. */
uint64_t os_now(void);
int os_random(void *buffer, size_t size);

/* Eases a spinning loop. */
static inline void os_relax(void) {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/* Starts to fetch a cache line that another core has, and that this one is about to write. */
static inline void os_prefetch_to_write(const void *address) {
#if defined(__x86_64__)
  __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
  __builtin_prefetch(address, 1);
#endif
}

/* doorbell.c */

int os_doorbell_create(void);
void os_doorbell_ring(int doorbell);
/* Makes a doorbell or an alarm unreadable again. */
void os_doorbell_clear(int doorbell);
/* Whether `fd` became readable within `timeout` nanoseconds, which may be NEVER. */
bool os_wait_readable(int fd, uint64_t timeout);
/* A descriptor that becomes readable after `delay` nanoseconds, which may be NEVER. */
int os_alarm_create(void);
void os_alarm_set(int alarm, uint64_t delay);
/* Makes the descriptor behind a libuv loop readable whenever `fd` is. */
int os_poller_add(int poller, int fd);

/* memory.c */

/* Nameless shared memory of a fixed size. Only the pages that are touched cost anything. */
int os_memory_create(uint64_t size);
/* NULL on failure. */
void *os_memory_map(int memory, uint64_t offset, size_t size, bool writable);
void os_memory_unmap(void *address, size_t size);
/* Gives pages back to the system. They read as zeros afterwards. */
void os_memory_discard(int memory, uint64_t offset, uint64_t size);
/* A nameless, empty file in memory. */
int os_scratch_file(void);
/* Asks the allocator to give its free pages back to the system. */
void os_trim_heap(void);

/* process.c */

enum { OS_FIRST_PASSED_FD = 3 };

/* Starts a program as the leader of a new process group, with default signals, no standard input,
 * and `fds` numbered from OS_FIRST_PASSED_FD. */
int os_spawn(pid_t *pid, char *const argv[], char *const envp[], const int *fds, int fd_count);
/* A descriptor that becomes readable when the child has exited. Old kernels have none. */
int os_process_watch(pid_t pid);
void os_kill_group(pid_t leader);
/* Waits for a child, and describes its end, as in "exited with status 1". */
void os_reap(pid_t pid, char *how, size_t size);
/* Two connected descriptors. Each becomes readable when the other is closed. */
int os_lifeline_create(int ends[2]);
/* Has the kernel kill this process's group when the other end of `lifeline` closes, or the parent
 * process ends. */
int os_die_with(int lifeline);

/* thread.c */

/* Starts a thread that takes no asynchronous signals and has the stack of a main thread. */
int os_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
void os_name_thread(const char *name);
/* Adds to the calling thread's nice value, as far as the system allows. */
void os_nice_thread(int increment);

/* cpus.c */

int os_cpus(void);
/* The tightest CPU quota, rounded up, on the cgroups that `membership` (in the format of
 * /proc/self/cgroup) names under the mount point `root`. 0 without a quota. */
int os_cpu_quota(const char *membership, const char *root);

/* code.c */

/* A path that executes the running program, even if its file has been replaced. */
#define OS_OWN_PROGRAM "/proc/self/exe"

/* The absolute path of the program or library that holds this code, to free; or NULL. */
char *os_own_code_path(void);
/* A nameless copy of a file that nobody can change. */
int os_code_copy(const char *path);
/* Loads the shared library at `path`, or its `copy` unless that is -1. Returns a dlopen handle, or
 * NULL and the cause. */
void *os_code_load(const char *path, int copy, char *cause, size_t size);

#endif
