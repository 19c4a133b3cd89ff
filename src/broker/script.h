/* The scripts that run in the broker, put together from the files in lua/. */
#ifndef BROKER_SCRIPT_H
#define BROKER_SCRIPT_H

/* `name` is the NUL-terminated text of the script for the role that `file` implements. */
#define BROKER_SCRIPT(name, file)                                                                  \
  __asm__(".pushsection .rodata\n" #name ":\n"                                                     \
          ".incbin \"broker/lua/common.lua\"\n"                                                    \
          ".incbin \"broker/lua/sharing.lua\"\n"                                                   \
          ".incbin \"broker/lua/clients.lua\"\n"                                                   \
          ".incbin \"broker/lua/" file "\"\n"                                                      \
          ".incbin \"broker/lua/exchange.lua\"\n"                                                  \
          ".byte 0\n"                                                                              \
          ".popsection");                                                                          \
  extern const char(name)[] __attribute__((visibility("hidden")))

#endif
