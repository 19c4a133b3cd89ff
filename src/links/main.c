/* offloop links: the network waits on the loop, and parsing runs on the pool. */
#include "links/report/report.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PROGRESS_INTERVAL = 100 };
static const char clear_line[] = "\r\033[K";

static void show_progress(uv_timer_t *timer) {
  const check *running = timer->data;
  fprintf(stderr, "%s%zu pages, %zu links, %zu addresses to go", clear_line, running->pages,
          running->links, running->busy);
}

static void on_signal(uv_signal_t *watcher, int number) {
  (void)number;
  check *running = watcher->data;
  running->interrupted = true;
  uv_stop(running->loop);
}

static void run_watched(check *running) {
  static const int signals[] = {SIGINT, SIGTERM};
  static uv_signal_t watchers[2];
  static uv_timer_t progress;
  for (int i = 0; i < 2; i++) {
    uv_signal_init(running->loop, &watchers[i]);
    watchers[i].data = running;
    uv_signal_start(&watchers[i], on_signal, signals[i]);
  }
  bool terminal = isatty(STDERR_FILENO);
  uv_timer_init(running->loop, &progress);
  progress.data = running;
  if (terminal) uv_timer_start(&progress, show_progress, PROGRESS_INTERVAL, PROGRESS_INTERVAL);
  check_run(running);
  if (terminal) fputs(clear_line, stderr);
  for (int i = 0; i < 2; i++) uv_signal_stop(&watchers[i]);
}

static bool cannot_write(const char *name) {
  fprintf(stderr, "offloop links: cannot write %s: %s\n", name, strerror(errno));
  return false;
}

static bool write_report(const report *outcome, int style, FILE *out, const char *name) {
  if (style == REPORT_JSON)
    report_write_json(outcome, out);
  else if (style == REPORT_JUNIT)
    report_write_junit(outcome, out);
  else
    report_write_text(outcome, out);
  return (fflush(out) == 0 && !ferror(out)) || cannot_write(name);
}

static void prepare_process(void) {
  signal(SIGPIPE, SIG_IGN);
  /* libuv looks names up on half of its own threads, which it starts only for the first name. */
  setenv("UV_THREADPOOL_SIZE", "32", false);
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

static int run(const options *settings) {
  static check running;
  static report outcome;
  uint64_t started = uv_hrtime();
  FILE *file = settings->output ? fopen(settings->output, "we") : NULL;
  if (settings->output && !file) {
    cannot_write(settings->output);
    return EXIT_USAGE;
  }
  ol_pool *pool;
  ol_error error = {"no event loop"};
  uv_loop_t *loop = uv_default_loop();
  if (!loop ||
      ol_pool_create(&pool, loop, &(ol_pool_options){.table = job_module(), .error = &error})) {
    fprintf(stderr, "offloop links: cannot start: %s\n", error.message);
    return EXIT_FAILED;
  }
  check_init(&running, loop, pool, settings);
  run_watched(&running);

  report_build(&outcome, &running);
  outcome.seconds = (double)(uv_hrtime() - started) / 1e9;
  bool written = !file || write_report(&outcome, settings->format, file, settings->output);
  written &= write_report(&outcome, file ? REPORT_TEXT : settings->format, stdout, "the report");
  return written && !outcome.failed ? EXIT_FINE : EXIT_FAILED;
}

int main(int argc, char **argv) {
  static options settings;
  prepare_process();
  int status = options_parse(&settings, argc, argv);
  if (status == ARGS_RUN) status = run(&settings);
  /* exit would wait for any name lookup that is still under way. */
  fflush(stdout);
  _exit(status);
}
