# `mcp` and `env`, used from Python as their clients do.
add_test(NAME services COMMAND python3 -B -m unittest discover --verbose WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(services PROPERTIES ENVIRONMENT "WARPSMITH_TEST_PROGRAM=$<TARGET_FILE:warpsmith>")
