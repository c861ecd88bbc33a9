# The README and the pages of docs/: their links, and their examples, run as they are written.
add_test(NAME docs COMMAND python3 -B -m unittest discover --verbose WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(docs PROPERTIES ENVIRONMENT "WARPSMITH_TEST_PROGRAM=$<TARGET_FILE:warpsmith>")
