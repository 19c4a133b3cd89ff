# The target `fuzzers` links only with Clang, in the build that `make fuzz` sets up. Other builds
# declare it too, so that clang-tidy has these files' compile commands.
add_library(fuzz_driver OBJECT EXCLUDE_FROM_ALL fuzz.c)
target_include_directories(fuzz_driver PUBLIC ../support)
target_link_options(fuzz_driver PUBLIC -fsanitize=fuzzer)
add_custom_target(fuzzers)

# fuzz_program(AREA library...) makes AREA_fuzz from the files AREA_*.c.
function(fuzz_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}_*.c)
  add_executable(${name}_fuzz EXCLUDE_FROM_ALL ${sources})
  set_target_properties(${name}_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name}_fuzz PRIVATE fuzz_driver ${ARGN})
  add_dependencies(fuzzers ${name}_fuzz)
endfunction()

fuzz_program(links offloop_links)
fuzz_program(serve offloop_serve)
fuzz_program(broker offloop_machine)
fuzz_program(engine offloop_core offloop_args)
