# The pages and what they link to, laid out as in the checkout so that the links hold.
set(pages README.md CHANGELOG.md CONTRIBUTING.md LICENSE)
set(folders docs deploy examples include)
list(TRANSFORM pages PREPEND ${PROJECT_SOURCE_DIR}/)
list(TRANSFORM folders PREPEND ${PROJECT_SOURCE_DIR}/)
install(FILES ${pages} TYPE DOC)
install(DIRECTORY ${folders} TYPE DOC PATTERN node_modules EXCLUDE PATTERN build EXCLUDE)

# The manual and the completions come from running the command.
if(CMAKE_CROSSCOMPILING OR OFFLOOP_SANITIZE)
  return()
endif()

set(share ${CMAKE_CURRENT_BINARY_DIR}/share)
file(GLOB generator CONFIGURE_DEPENDS manual/*.py)
file(GLOB_RECURSE headers ${PROJECT_SOURCE_DIR}/include/*.h)
add_custom_command(OUTPUT ${share}/man/man1/offloop.1
  COMMAND ${PYTHON3} -B ${CMAKE_CURRENT_SOURCE_DIR}/manual/generate.py
    $<TARGET_FILE:offloop-command> ${PROJECT_SOURCE_DIR}/include ${share}
  DEPENDS offloop-command offloop-links ${generator} ${headers}
  COMMENT "Generating the manual and the completions" VERBATIM)
add_custom_target(manual ALL DEPENDS ${share}/man/man1/offloop.1)

install(DIRECTORY ${share}/man/ TYPE MAN)
install(DIRECTORY ${share}/bash-completion ${share}/fish TYPE DATA)
install(FILES ${share}/zsh/_offloop DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
