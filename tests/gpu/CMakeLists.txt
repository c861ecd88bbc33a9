add_executable(test_worker worker/main.cpp)
target_link_libraries(test_worker PRIVATE harness)

warpsmith_tests(gpu_check)
add_dependencies(gpu_tests fake_driver test_worker)
target_compile_definitions(gpu_tests PRIVATE FAKE_DRIVER_FOLDER="${PROJECT_BINARY_DIR}/fake_driver"
                                             TEST_WORKER="$<TARGET_FILE:test_worker>")
