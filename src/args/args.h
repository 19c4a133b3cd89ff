/* A table-driven parser of command lines, which also prints --help and --version. */
#ifndef ARGS_ARGS_H
#define ARGS_ARGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Exit statuses, and what args_parse returns when the command should run. */
enum { EXIT_FINE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, ARGS_RUN = -1 };

/* The comments give the type of the field that a flag fills. */
typedef enum {
  ARG_SWITCH,       /* bool */
  ARG_TEXT,         /* const char * */
  ARG_LIST,         /* arg_list; the flag may repeat */
  ARG_CHOICE,       /* int: the index in `value`, which reads "text|json|junit" */
  ARG_NUMBER,       /* int64_t */
  ARG_SIZE,         /* int64_t bytes: 512, 64K, 16M, 1.5G */
  ARG_MILLISECONDS, /* int64_t: 250ms, 60s, 5m, 1h, 0 */
  ARG_MICROSECONDS  /* int64_t: the same, and 500us */
} arg_type;

/* The strings belong to argv; `items` is freed by args_free. */
typedef struct {
  const char **items;
  size_t count;
} arg_list;

typedef struct {
  const char *name; /* without dashes; NULL ends a table */
  arg_type type;
  size_t offset;      /* of its field in the group's `values` */
  const char *value;  /* how --help names the value, such as "SIZE" */
  const char *preset; /* the default, as a user would type it; NULL leaves the field alone */
  const char *help;
  int64_t min, max; /* for numbers; a `max` of 0 is no limit */
} arg_flag;

typedef struct {
  const char *title; /* a heading in --help; NULL continues the group before */
  const arg_flag *flags;
  void *values;
} arg_group;

typedef struct {
  const char *name;    /* "offloop serve" */
  const char *operand; /* "MODULE" */
  bool many_operands;
  bool optional_operand;
  const char *summary;
  const char *epilogue;    /* printed last by --help; may be NULL */
  const arg_group *groups; /* ended by one without flags */
  arg_list operands;       /* filled by args_parse */
} arg_command;

/* Parses argv[1] onwards: `--flag value`, `--flag=value` and operands in any order, and only
 * operands after `--`. Returns ARGS_RUN, or the status to exit with after it has printed the help,
 * the version or one line of error. Call args_free either way. */
int args_parse(arg_command *command, int argc, char **argv);
void args_free(arg_command *command);

/* Prints one line about wrong usage to standard error, and returns EXIT_USAGE. */
__attribute__((format(printf, 2, 3))) int args_misuse(const arg_command *command,
                                                      const char *format, ...);

#endif
