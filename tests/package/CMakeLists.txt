# The runs on other versions of Node need the package's fixtures.
add_dependencies(tests-package tests-node)
