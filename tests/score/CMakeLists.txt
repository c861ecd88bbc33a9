warpsmith_tests(src)
target_sources(score_tests PRIVATE ../cli/program_runner.cpp)
add_dependencies(score_tests warpsmith fake_driver)
