warpsmith_tests(src)
target_sources(score_tests PRIVATE ../cli/program_runner.cpp ../cli/released.cpp)
set_source_files_properties(../cli/program_runner.cpp ../cli/released.cpp PROPERTIES UNITY_GROUP score)
add_dependencies(score_tests warpsmith fake_driver)
