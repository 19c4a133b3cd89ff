target_sources(offloop_serve PRIVATE script_pool.c)

# The command finds the package's worker code in `js`, beside the addon.
set(private_dir ${CMAKE_INSTALL_LIBEXECDIR}/offloop)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/node ${PROJECT_BINARY_DIR}/js SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/offloop.node DESTINATION ${private_dir} OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/node/ DESTINATION ${private_dir}/js
  FILES_MATCHING PATTERN *.js PATTERN package.json PATTERN addon EXCLUDE)
