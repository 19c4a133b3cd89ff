add_library(offloop_args STATIC args.c quantity.c)

add_executable(offloop-command main.c flags.c links.c serve.c worker.c worker_health.c)
set_target_properties(offloop-command PROPERTIES OUTPUT_NAME offloop)
target_link_libraries(offloop-command PRIVATE offloop_args offloop_machine offloop_serve)
add_dependencies(offloop-command offloop-worker)
install(TARGETS offloop-command)
