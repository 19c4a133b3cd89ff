#include "args/quantity.h"
#include "harness.h"
#include "random.h"
#include "serve/text/escape.h"

static int64_t parsed(arg_type type, const char *text) {
  int64_t value;
  return quantity_parse(type, text, &value) ? value : -1;
}

TEST(quantities_take_units_and_refuse_what_is_unclear) {
  CHECK_EQ(parsed(ARG_SIZE, "16M"), 16 << 20);
  CHECK_EQ(parsed(ARG_SIZE, "1.5kib"), 1536);
  CHECK_EQ(parsed(ARG_MILLISECONDS, "0.25s"), 250);
  CHECK_EQ(parsed(ARG_MILLISECONDS, "0"), 0);
  CHECK_EQ(parsed(ARG_MICROSECONDS, "2m"), 120000000);
  CHECK_EQ(parsed(ARG_MILLISECONDS, "60"), -1);
  CHECK_EQ(parsed(ARG_MILLISECONDS, "500us"), -1);
  CHECK_EQ(parsed(ARG_NUMBER, "1.5"), -1);
  CHECK_EQ(parsed(ARG_NUMBER, ""), -1);
  CHECK_EQ(parsed(ARG_NUMBER, "9223372036854775808"), -1);
  CHECK_EQ(parsed(ARG_SIZE, "9999999999G"), -1);
}

TEST(a_buffer_gives_its_bytes_back_in_order) {
  uint64_t random = random_start(), added = 0, dropped = 0;
  buffer bytes = {0};
  for (int round = 0; round < 2000; round++) {
    for (uint64_t left = random_below(&random, 700); left; left--)
      buffer_add_byte(&bytes, (char)(added++ % 251));
    size_t taken = bytes.size * random_below(&random, 11) / 10;
    for (size_t i = 0; i < taken; i++) CHECK_EQ((unsigned char)bytes.data[i], dropped++ % 251);
    buffer_drop(&bytes, taken);
    CHECK_EQ(bytes.size, added - dropped);
  }
  buffer_free(&bytes);
}

TEST(any_bytes_survive_base64_and_escape_to_one_line_of_utf8) {
  uint64_t random = random_start();
  for (int round = 0; round < 5000; round++) {
    char text[16] = "";
    for (uint64_t i = random_below(&random, sizeof text); i > 0; i--)
      text[i - 1] = (char)(1 + random_below(&random, 255));
    buffer coded = {0}, decoded = {0}, escaped = {0};
    add_base64(&coded, text, strlen(text));
    add_base64_decoded(&decoded, buffer_text(&coded));
    CHECK_STR(buffer_text(&decoded), text);
    add_json_string(&escaped, text);
    CHECK(is_utf8(escaped.data, escaped.size));
    CHECK(!strpbrk(buffer_text(&escaped), "\r\n\x1b"));
    buffer_free(&coded);
    buffer_free(&decoded);
    buffer_free(&escaped);
  }
}

TEST(overlong_forms_and_surrogates_are_not_utf8) {
  CHECK(is_utf8("\xF0\x9F\x98\x80\xC3\xA9", 6));
  CHECK(!is_utf8("\xC0\xAF", 2));
  CHECK(!is_utf8("\xED\xA0\x80", 3));
  CHECK(!is_utf8("\xF4\x90\x80\x80", 4));
  CHECK(!is_utf8("\xC3\xA9", 1));
}
