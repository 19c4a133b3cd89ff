find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)

foreach(name count digest fibo)
  add_library(example_${name} MODULE ${name}.c)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_link_libraries(example_digest PRIVATE OpenSSL::Crypto ZLIB::ZLIB)
