/* The status page's files, which the assembler copies from page/ into the program. */
#include "serve/view/view.h"

#define EMBED(symbol, file)                                                                        \
  __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" file "\"\n.byte 0\n.popsection");        \
  extern const char(symbol)[] __attribute__((visibility("hidden")))

EMBED(page_index, "index.html");
EMBED(page_style, "style.css");
EMBED(page_main, "main.js");
EMBED(page_chart, "chart.js");
EMBED(page_format, "format.js");
EMBED(page_form, "form.js");

ol_bytes view_page_file(const char *name) {
  static const struct {
    const char *name, *text;
  } files[] = {{"index.html", page_index}, {"style.css", page_style},  {"main.js", page_main},
               {"chart.js", page_chart},   {"format.js", page_format}, {"form.js", page_form}};
  for (size_t i = 0; i < sizeof files / sizeof *files; i++)
    if (strcmp(name, files[i].name) == 0) return (ol_bytes){files[i].text, strlen(files[i].text)};
  return (ol_bytes){0};
}
