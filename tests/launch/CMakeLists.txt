warpsmith_tests(harness)
# The fuzzer's target also serves a seeded property test.
target_sources(launch_tests PRIVATE ${PROJECT_SOURCE_DIR}/fuzz/pipe.cpp)
