add_executable(tensor_speed main.cpp)
target_link_libraries(tensor_speed PRIVATE harness)
target_compile_definitions(tensor_speed PRIVATE WARPSMITH_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu")
# The yardstick is a scalar loop at -O2, whatever the build type.
target_compile_options(tensor_speed PRIVATE -O2 -fno-tree-vectorize)
