# The tests compile these against an installed copy. This target puts them under the project's
# warnings and clang-tidy as well.
add_library(library_sources OBJECT EXCLUDE_FROM_ALL
  client.c ${PROJECT_SOURCE_DIR}/examples/embed/main.c ${PROJECT_SOURCE_DIR}/examples/embed/primes.c)
target_link_libraries(library_sources PRIVATE PkgConfig::UV)
add_dependencies(tests-library library_sources)
