# The addon. It holds its own build of the engine, on the libuv that Node itself brings.
find_program(NODE_PROGRAM node)
if(NODE_PROGRAM)
  execute_process(COMMAND ${NODE_PROGRAM} -p "path.join(process.execPath, '../../include/node')"
    OUTPUT_VARIABLE node_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_path(NODE_INCLUDE_DIR node_api.h HINTS ${node_headers} PATH_SUFFIXES node)
if(NOT NODE_INCLUDE_DIR)
  message(WARNING "Node's headers were not found, so the Node addon is not built")
  return()
endif()

file(GLOB addon_sources CONFIGURE_DEPENDS addon/*.c)
get_target_property(engine_sources offloop_core SOURCES)
add_library(offloop_node MODULE ${addon_sources} ${engine_sources})
set_target_properties(offloop_node PROPERTIES OUTPUT_NAME offloop PREFIX "" SUFFIX ".node")
target_include_directories(offloop_node SYSTEM PRIVATE ${NODE_INCLUDE_DIR})
target_compile_definitions(offloop_node PRIVATE NAPI_VERSION=8)
target_compile_options(offloop_node PRIVATE -fno-semantic-interposition -fno-plt)
target_link_libraries(offloop_node PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# A C task's thread may outlive the Node Worker that loaded the addon.
target_link_options(offloop_node PRIVATE -Wl,-z,nodelete -Wl,-Bsymbolic)
# remote.c embeds these.
file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/broker/lua/*.lua)
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/broker/remote.c PROPERTY OBJECT_DEPENDS ${scripts})
add_dependencies(offloop_node offloop-worker)
