/* Command lines, quantities, and the files that hold a container's CPU quota. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "args/quantity.h"
#include "fuzz.h"
#include "os/linux/cpus.h"

/* strtold says what the number is worth, and the value reads back the same in its own unit. */
FUZZ(quantity, SEED("0"), SEED("1.5GiB"), SEED("250ms"), SEED("0.25min"),
     SEED("9223372036854775807")) {
  const char *text = take_string(&input);
  for (arg_type type = ARG_NUMBER; type <= ARG_MICROSECONDS; type++) {
    int64_t value, thousand, again;
    if (!quantity_parse(type, text, &value)) continue;
    char written[64], *digits = strndup(text, strspn(text, "0123456789."));
    snprintf(written, sizeof written, "1000%s", text + strlen(digits));
    long double number = strtold(digits, NULL);
    free(digits);
    if (value != 0 || quantity_parse(type, written, &thousand)) {
      CHECK(quantity_parse(type, written, &thousand));
      long double error = number * (long double)thousand / 1000 - (long double)value;
      CHECK(error > -1e-15L * (long double)value - 1e-9L &&
            error < 1 + 1e-15L * (long double)value);
    }
    snprintf(written, sizeof written, "%" PRId64 "%s", value, quantity_unit(type));
    if (quantity_parse(type, written, &again))
      CHECK_EQ(again, value);
    else
      CHECK(type == ARG_MILLISECONDS && value > INT64_MAX / 1000);
  }
}

typedef struct {
  bool on;
  const char *text;
  arg_list list;
  int choice;
  int64_t number, size, time;
} settings;

#define FLAG(field, type, value, preset, min, max)                                                 \
  { #field, type, offsetof(settings, field), value, preset, "Some words of help", min, max }

/* One argument a line. What is accepted is within its limits, and came from the arguments. */
FUZZ(arguments, SEED("a\n--on\n--text=b\n--list\nc\n--list=\n--choice\nyes\n--\n--on"),
     SEED("-\n--number=7\n--size\n2K\n--time=1s"), SEED("--help"), SEED("--version\n-x")) {
  enum { MOST = 32 };
  static const arg_flag flags[] = {FLAG(on, ARG_SWITCH, NULL, NULL, 0, 0),
                                   FLAG(text, ARG_TEXT, "TEXT", "a", 0, 0),
                                   FLAG(list, ARG_LIST, "ITEM", NULL, 0, 0),
                                   FLAG(choice, ARG_CHOICE, "no|yes", NULL, 0, 0),
                                   FLAG(number, ARG_NUMBER, "N", "2", 1, 9),
                                   FLAG(size, ARG_SIZE, "SIZE", "1K", 256, 1 << 20),
                                   FLAG(time, ARG_MILLISECONDS, "TIME", NULL, 0, 0),
                                   {0}};
  char *argv[MOST + 1] = {"command"};
  int argc = 1;
  while (input.size && argc < MOST) argv[argc++] = take_line(&input);
  settings got = {0};
  const arg_group groups[] = {{"Flags", flags, &got}, {0}};
  arg_command command = {
      .name = "command", .operand = "FILE", .many_operands = true, .summary = "", .groups = groups};
  int status = args_parse(&command, argc, argv);
  CHECK(status == ARGS_RUN || status == EXIT_FINE || status == EXIT_USAGE);
  if (status == ARGS_RUN) {
    CHECK(got.number >= 1 && got.number <= 9 && got.size >= 256 && got.size <= 1 << 20);
    CHECK(got.text && got.time >= 0 && (got.choice == 0 || got.choice == 1));
    CHECK(command.operands.count > 0 && command.operands.count + got.list.count < (size_t)argc);
    char **next = argv + 1;
    for (size_t i = 0; i < command.operands.count; i++, next++)
      for (; *next != command.operands.items[i]; next++) CHECK(*next);
  }
  args_free(&command);
}

/* Four files of limits, a line each, and then the list of groups. A limit on an ancestor can only
 * tighten the quota. */
FUZZ(cgroup, SEED("800000 100000\n150000 100000\n\n\n0::/a/b\n"),
     SEED("max 100000\n\n200000\n100000\n5:cpuset:/x\n4:cpuacct,cpu:/docker/a\n")) {
  static const char *root;
  if (!root) {
    root = enter_scratch_folder();
    CHECK(mkdir("a", 0700) == 0 && mkdir("cpu", 0700) == 0);
  }
  if (memmem(input.data, input.size, "..", 2)) return; /* which would lead out of the folder */
  fuzz_input top = take_until(&input, '\n');
  write_file("cpu.max", (fuzz_input)SEED("max 100000"));
  write_file("a/cpu.max", take_until(&input, '\n'));
  write_file("cpu/cpu.cfs_quota_us", take_until(&input, '\n'));
  write_file("cpu/cpu.cfs_period_us", take_until(&input, '\n'));
  write_file("cgroup", input);
  int loose = os_cpu_quota("cgroup", root);
  write_file("cpu.max", top);
  int tight = os_cpu_quota("cgroup", root);
  CHECK(loose >= 0 && tight >= 0 && (loose == 0 || (tight > 0 && tight <= loose)));
}
