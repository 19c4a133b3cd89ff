offloop_test(scarcity_test SOURCES saboteur.c)

file(STRINGS saboteur.c wrappers REGEX "^SABOTAGE\\(")
foreach(wrapper IN LISTS wrappers)
  if(wrapper MATCHES "^SABOTAGE\\([^,]+, ([a-z_0-9]+),")
    target_link_options(scarcity_scarcity_test PRIVATE -Wl,--wrap=${CMAKE_MATCH_1})
  endif()
endforeach()
