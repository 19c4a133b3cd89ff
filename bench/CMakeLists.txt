# Nothing here is part of a plain build. The target is `benchmarks`, and everything lands in
# build/bench/AREA/.
add_custom_target(benchmarks)

function(offloop_add_to_benchmarks target name)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX ""
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(benchmarks ${target})
endfunction()

# offloop_bench_program(NAME source.c...) builds the target bench_AREA_NAME on offloop_core.
function(offloop_bench_program name)
  add_executable(bench_${area}_${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(bench_${area}_${name} PRIVATE offloop_core)
  offloop_add_to_benchmarks(bench_${area}_${name} ${name})
endfunction()

# offloop_bench_module(NAME source.c...) builds NAME.so as the target bench_AREA_NAME.
function(offloop_bench_module name)
  add_library(bench_${area}_${name} MODULE EXCLUDE_FROM_ALL ${ARGN})
  offloop_add_to_benchmarks(bench_${area}_${name} ${name})
endfunction()

file(GLOB lists RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(area ${list} DIRECTORY)
  add_subdirectory(${area})
endforeach()
