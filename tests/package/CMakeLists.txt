# The runs on other versions of Node need the package's fixtures.
add_dependencies(tests-package tests-node)

# The tests make the packages from this build, and those of the docs start from a copy of it.
add_custom_target(release COMMAND ${PROJECT_SOURCE_DIR}/packaging/build.sh USES_TERMINAL)
add_dependencies(tests-package release)
add_dependencies(tests-docs release)
