warpsmith_tests(src)
target_sources(cluster_tests PRIVATE ../cli/program_runner.cpp)
set_source_files_properties(../cli/program_runner.cpp PROPERTIES UNITY_GROUP cluster)
add_dependencies(cluster_tests warpsmith simulated_worker fake_driver)
