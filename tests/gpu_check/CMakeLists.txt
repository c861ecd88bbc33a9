warpsmith_tests(gpu_check)
add_dependencies(gpu_check_tests fake_driver warpsmith-gpu-check)
target_compile_definitions(gpu_check_tests PRIVATE BUILD_FOLDER="${PROJECT_BINARY_DIR}")
# A bundle does not record the toolkit that it was built against, which may lie where no search finds it.
set_tests_properties(gpu_check PROPERTIES ENVIRONMENT "CUDA_HOME=${toolkit_home}")
