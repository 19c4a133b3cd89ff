# CONTRIBUTING.md runs one of these.
add_dependencies(tests-docs c-tests-engine)
