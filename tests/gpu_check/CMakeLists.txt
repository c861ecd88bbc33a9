warpsmith_tests(gpu_check)
add_dependencies(gpu_check_tests fake_driver warpsmith-gpu-check)
target_compile_definitions(gpu_check_tests PRIVATE BUILD_FOLDER="${PROJECT_BINARY_DIR}")
