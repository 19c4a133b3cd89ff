#include "args/quantity.h"

#include <ctype.h>
#include <strings.h>

typedef struct {
  const char *suffix;
  int64_t factor;
} unit;

static const unit plain[] = {{"", 1}, {0}};
static const unit bytes[] = {{"", 1},          {"B", 1},        {"K", 1 << 10},   {"KB", 1 << 10},
                             {"KiB", 1 << 10}, {"M", 1 << 20},  {"MB", 1 << 20},  {"MiB", 1 << 20},
                             {"G", 1 << 30},   {"GB", 1 << 30}, {"GiB", 1 << 30}, {0}};
/* A bare number could mean seconds or milliseconds, so it is no duration. */
static const unit microseconds[] = {
    {"us", 1},         {"ms", 1000}, {"s", 1000000}, {"m", 60000000}, {"min", 60000000},
    {"h", 3600000000}, {0}};

bool quantity_parse(arg_type type, const char *text, int64_t *value) {
  const unit *units = type == ARG_NUMBER ? plain : type == ARG_SIZE ? bytes : microseconds;
  int64_t digits = 0, divisor = type == ARG_MILLISECONDS ? 1000 : 1;
  bool in_fraction = false;
  if (!isdigit((unsigned char)*text)) return false;
  for (; isdigit((unsigned char)*text) || (*text == '.' && !in_fraction); text++) {
    if (*text == '.') {
      in_fraction = true;
    } else if (__builtin_mul_overflow(digits, 10, &digits) ||
               __builtin_add_overflow(digits, *text - '0', &digits) ||
               (in_fraction && __builtin_mul_overflow(divisor, 10, &divisor))) {
      return false;
    }
  }
  if (digits == 0 && *text == '\0') {
    *value = 0;
    return true;
  }
  while (units->suffix && strcasecmp(units->suffix, text) != 0) units++;
  if (!units->suffix || __builtin_mul_overflow(digits, units->factor, &digits)) return false;
  *value = digits / divisor;
  return digits % divisor == 0 || (type == ARG_SIZE && units->factor > 1);
}

const char *quantity_example(arg_type type) {
  if (type == ARG_NUMBER) return "a whole number";
  return type == ARG_SIZE ? "a size such as 512, 64K or 16M"
                          : "a time with its unit, such as 250ms, 60s or 5m";
}

const char *quantity_unit(arg_type type) {
  return type == ARG_MILLISECONDS ? "ms" : type == ARG_MICROSECONDS ? "us" : "";
}
