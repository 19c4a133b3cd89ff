offloop_fixture(tasks tasks.c)

add_executable(chaos_driver EXCLUDE_FROM_ALL driver.c)
set_target_properties(chaos_driver PROPERTIES OUTPUT_NAME driver)
target_link_libraries(chaos_driver PRIVATE offloop_core)
offloop_add_to_area(chaos_driver)
