# llhttp 9 or later from the system. Debian 12 has no such library, only the sources of 8.1.
pkg_check_modules(LLHTTP QUIET IMPORTED_TARGET GLOBAL libllhttp>=9)
if(LLHTTP_FOUND)
  add_library(offloop_llhttp ALIAS PkgConfig::LLHTTP)
else()
  find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp)
  find_path(LLHTTP_HEADERS llhttp.h PATHS /usr/share/include/llhttp)
  if(NOT LLHTTP_SOURCES OR NOT LLHTTP_HEADERS)
    message(FATAL_ERROR "offloop serve needs llhttp: install libllhttp-dev, or node-llhttp on Debian 12")
  endif()
  add_library(offloop_llhttp STATIC
    ${LLHTTP_SOURCES}/llhttp.c ${LLHTTP_SOURCES}/api.c ${LLHTTP_SOURCES}/http.c)
  target_include_directories(offloop_llhttp SYSTEM PUBLIC ${LLHTTP_HEADERS})
  target_compile_options(offloop_llhttp PRIVATE -w)
endif()

file(GLOB serve_sources CONFIGURE_DEPENDS
  *.c cluster/*.c files/*.c host/*.c http/*.c site/*.c text/*.c view/*.c)
add_library(offloop_serve STATIC ${serve_sources})
target_link_libraries(offloop_serve PUBLIC offloop_core PRIVATE offloop_llhttp $<$<PLATFORM_ID:Darwin>:iconv>)

file(GLOB page_files CONFIGURE_DEPENDS view/page/*)
set_source_files_properties(view/page.c PROPERTIES OBJECT_DEPENDS "${page_files}"
  COMPILE_OPTIONS "-Wa,-I${CMAKE_CURRENT_SOURCE_DIR}/view/page;-fno-lto")

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/js/CMakeLists.txt)
  add_subdirectory(js)
endif()
