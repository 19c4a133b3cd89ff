offloop_fixture(version_1 tasks.c DEFINES VERSION=1)
offloop_fixture(version_2 tasks.c DEFINES VERSION=2)

add_library(broker_rig OBJECT EXCLUDE_FROM_ALL rig.c)
target_compile_definitions(broker_rig PRIVATE FIXTURE_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(broker_rig PUBLIC test_harness offloop_machine)

file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  offloop_test(${name} LIBRARIES broker_rig)
endforeach()

# A caller that node:test files steer through its standard input.
add_executable(broker_caller EXCLUDE_FROM_ALL caller.c)
set_target_properties(broker_caller PROPERTIES OUTPUT_NAME caller)
target_link_libraries(broker_caller PRIVATE offloop_core)
offloop_add_to_area(broker_caller)
add_dependencies(tests-broker offloop-command)
