# Defines offloop::offloop (shared), offloop::static, and offloop::module (the headers alone).
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(PkgConfig)
if(NOT TARGET PkgConfig::UV)
  pkg_check_modules(UV QUIET IMPORTED_TARGET libuv)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/offloop-targets.cmake)
