#include "args/args.h"

#include "args/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <offloop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EACH_FLAG(command, group, flag)                                                            \
  for (const arg_group *(group) = (command)->groups; (group)->flags; (group)++)                    \
    for (const arg_flag *(flag) = (group)->flags; (flag)->name; (flag)++)

enum { HELP_COLUMN = 30, HELP_WIDTH = 100 };

int args_misuse(const arg_command *command, const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  for (char *at = message; *at; at++)
    if (iscntrl((unsigned char)*at)) *at = '?';
  (void)fprintf(stderr, "%s: %s; see %s --help\n", command->name, message, command->name);
  return EXIT_USAGE;
}

static void print_flag(const arg_flag *flag) {
  char help[512];
  (void)snprintf(help, sizeof help, flag->preset ? "%s [%s]" : "%s", flag->help, flag->preset);
  int column = printf("  --%s %s", flag->name, flag->value ? flag->value : "");
  for (const char *word = help; *word; word += strspn(word, " ")) {
    int length = (int)strcspn(word, " ");
    if (column + length >= HELP_WIDTH || (word == help && column >= HELP_COLUMN)) {
      putchar('\n');
      column = 0;
    }
    column += printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, word);
    word += length;
  }
  putchar('\n');
}

static int print_help(const arg_command *command) {
  printf("Usage: %s %s%s [FLAGS]\n\n%s\n", command->name, command->operand,
         command->many_operands ? "..." : "", command->summary);
  EACH_FLAG(command, group, flag) {
    if (flag == group->flags && group->title) printf("\n%s:\n", group->title);
    print_flag(flag);
  }
  if (command->epilogue) printf("\n%s\n", command->epilogue);
  return EXIT_FINE;
}

static int add_item(const arg_command *command, arg_list *list, const char *item) {
  const char **items = realloc((void *)list->items, (list->count + 1) * sizeof *items);
  if (!items) {
    (void)fprintf(stderr, "%s: out of memory\n", command->name);
    return EXIT_FAILED;
  }
  list->items = items;
  items[list->count++] = item;
  return ARGS_RUN;
}

static int set_choice(const arg_command *command, const arg_flag *flag, const char *text,
                      int *field) {
  const char *choice = flag->value;
  for (int index = 0; *choice; index++) {
    size_t length = strcspn(choice, "|");
    if (length == strlen(text) && memcmp(choice, text, length) == 0) {
      *field = index;
      return ARGS_RUN;
    }
    choice += length + (choice[length] == '|');
  }
  return args_misuse(command, "--%s takes one of %s, not \"%s\"", flag->name, flag->value, text);
}

static int set_quantity(const arg_command *command, const arg_flag *flag, const char *text,
                        int64_t *field) {
  if (!quantity_parse(flag->type, text, field))
    return args_misuse(command, "--%s takes %s, not \"%s\"", flag->name,
                       quantity_example(flag->type), text);
  bool low = *field < flag->min;
  if (!low && (flag->max == 0 || *field <= flag->max)) return ARGS_RUN;
  return args_misuse(command, "--%s is at %s %" PRId64 "%s, not %s", flag->name,
                     low ? "least" : "most", low ? flag->min : flag->max, quantity_unit(flag->type),
                     text);
}

static void *field_of(const arg_group *group, const arg_flag *flag) {
  return (char *)group->values + flag->offset;
}

static int set_value(const arg_command *command, const arg_flag *flag, const char *text,
                     void *field) {
  switch (flag->type) {
  case ARG_SWITCH:
    *(bool *)field = true;
    return text ? args_misuse(command, "--%s takes no value", flag->name) : ARGS_RUN;
  case ARG_TEXT:
    *(const char **)field = text;
    return ARGS_RUN;
  case ARG_LIST:
    return add_item(command, field, text);
  case ARG_CHOICE:
    return set_choice(command, flag, text, field);
  default:
    return set_quantity(command, flag, text, field);
  }
}

/* Consumes the flag at `**next`, and the argument after it if that is its value. */
static int parse_flag(const arg_command *command, char ***next, char **end) {
  const char *argument = *(*next)++;
  const char *name = argument + 2;
  size_t length = strcspn(name, "=");
  const char *text = name[length] ? name + length + 1 : NULL;
  EACH_FLAG(command, group, flag) {
    if (argument[1] != '-' || strlen(flag->name) != length || memcmp(flag->name, name, length) != 0)
      continue;
    if (!text && flag->type != ARG_SWITCH) {
      if (*next == end || strncmp(**next, "--", 2) == 0)
        return args_misuse(command, "--%s needs a value: %s", flag->name, flag->value);
      text = *(*next)++;
    }
    return set_value(command, flag, text, field_of(group, flag));
  }
  return args_misuse(command, "unknown flag %.*s", (int)length + 2, argument);
}

int args_parse(arg_command *command, int argc, char **argv) {
  int status = ARGS_RUN;
  EACH_FLAG(command, group, flag) {
    if (flag->preset && status == ARGS_RUN)
      status = set_value(command, flag, flag->preset, field_of(group, flag));
  }
  bool flags_ended = false;
  for (char **next = argv + 1, **end = argv + argc; next < end && status == ARGS_RUN;) {
    const char *argument = *next;
    if (flags_ended || argument[0] != '-' || argument[1] == '\0') {
      status = add_item(command, &command->operands, *next++);
    } else if (strcmp(argument, "--") == 0) {
      flags_ended = true;
      next++;
    } else if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
      return print_help(command);
    } else if (strcmp(argument, "--version") == 0) {
      puts("offloop " OL_VERSION);
      return EXIT_FINE;
    } else {
      status = parse_flag(command, &next, end);
    }
  }
  if (status != ARGS_RUN) return status;
  if (command->operands.count == 0 && !command->optional_operand)
    return args_misuse(command, "%s is missing", command->operand);
  if (command->operands.count > 1 && !command->many_operands)
    return args_misuse(command, "expected one %s, but \"%s\" follows \"%s\"", command->operand,
                       command->operands.items[1], command->operands.items[0]);
  return ARGS_RUN;
}

static void free_list(arg_list *list) {
  free((void *)list->items);
  *list = (arg_list){0};
}

void args_free(arg_command *command) {
  free_list(&command->operands);
  EACH_FLAG(command, group, flag) {
    if (flag->type == ARG_LIST) free_list(field_of(group, flag));
  }
}
