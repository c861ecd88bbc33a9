warpsmith_tests(harness)
add_dependencies(gpu_tests fake_driver)
target_compile_definitions(gpu_tests PRIVATE FAKE_DRIVER_FOLDER="${PROJECT_BINARY_DIR}/fake_driver")
