# The installed tree, used as a stranger would.
add_test(NAME install COMMAND python3 -B -m unittest discover --verbose WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(install PROPERTIES
  ENVIRONMENT "WARPSMITH_TEST_BUILD=${PROJECT_BINARY_DIR};WARPSMITH_TEST_CMAKE=${CMAKE_COMMAND}")
