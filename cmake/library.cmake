# liboffloop.so and liboffloop.a, and the files by which other builds find them.
include(CMakePackageConfigHelpers)

# Both are made of one object in which every internal symbol is local, so that none can clash with
# a name in the program that links it.
if(APPLE)
  # It has no objcopy, so there the static library shows its internal names.
  set(sealed $<TARGET_OBJECTS:offloop_core>)
  add_custom_target(offloop_sealed)
else()
  set(sealed ${CMAKE_CURRENT_BINARY_DIR}/offloop.o)
  add_custom_command(OUTPUT ${sealed}
    COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:offloop_core> -o ${sealed}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${sealed}
    DEPENDS offloop_core VERBATIM)
  add_custom_target(offloop_sealed DEPENDS ${sealed})
endif()

add_library(offloop_module INTERFACE)
set_target_properties(offloop_module PROPERTIES EXPORT_NAME module)
target_include_directories(offloop_module INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

add_library(offloop_shared SHARED ${sealed})
add_library(offloop_static STATIC ${sealed})
foreach(library offloop_shared offloop_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME offloop LINKER_LANGUAGE C)
  add_dependencies(${library} offloop_sealed offloop-worker)
  target_link_libraries(${library} PRIVATE PkgConfig::UV Threads::Threads ${CMAKE_DL_LIBS})
  target_link_libraries(${library} INTERFACE offloop_module)
endforeach()

set(symbols ${CMAKE_CURRENT_LIST_DIR}/offloop.map)
set_target_properties(offloop_shared PROPERTIES EXPORT_NAME offloop LINK_DEPENDS ${symbols}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# nodelete: a thread that is inside a task outlives its pool, and returns into this code.
if(NOT APPLE)
  target_link_options(offloop_shared PRIVATE LINKER:--version-script=${symbols} LINKER:-z,nodelete)
endif()
set_target_properties(offloop_static PROPERTIES EXPORT_NAME static)

install(TARGETS offloop_module offloop_shared offloop_static EXPORT offloop)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/offloop)
install(EXPORT offloop NAMESPACE offloop:: FILE offloop-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(offloop-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/offloop-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/offloop-config-version.cmake DESTINATION ${package_dir})

# Paths are relative to the file, so that an installed tree may be moved.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# Outside the system's own folders, a program must tell the loader where the library is.
if(NOT CMAKE_INSTALL_FULL_LIBDIR IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  set(rpath " -Wl,-rpath,\${libdir}")
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/offloop.pc.in offloop.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/offloop.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
