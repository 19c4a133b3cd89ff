# The caller's side is part of the library. It loads hiredis on demand, so it links nothing.
file(GLOB caller_sources CONFIGURE_DEPENDS *.c)
target_sources(offloop_core PRIVATE ${caller_sources})

add_library(offloop_machine STATIC machine/calls.c machine/machine.c)
target_link_libraries(offloop_machine PUBLIC offloop_core)

file(GLOB scripts CONFIGURE_DEPENDS lua/*.lua)
set_source_files_properties(remote.c machine/machine.c DIRECTORY . ..
  PROPERTIES OBJECT_DEPENDS "${scripts}")
