# Stand-ins for NVIDIA's libraries, for tests only: run with LD_LIBRARY_PATH=build/fake_driver. See docs/gpu.md.
function(fake_library target name version)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE project_options cuda_headers)
  # Each keeps its copy of the harness to itself, and uses its own definitions whatever else is loaded.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake_driver)
endfunction()

fake_library(fake_cuda cuda 1 context.cpp cubin.cpp cuda.cpp launches.cpp)
fake_library(fake_cupti cupti ${CUDAToolkit_VERSION_MAJOR} cupti_activity.cpp cupti_profiler.cpp)
fake_library(fake_nvml nvidia-ml 1 nvml.cpp)
fake_library(fake_cudart cudart ${CUDAToolkit_VERSION_MAJOR} runtime.cpp)
target_link_libraries(fake_cuda PRIVATE harness)
target_link_libraries(fake_cudart PRIVATE harness)
# Rivals are linked against the real runtime, whose symbols carry its name as their version.
target_link_options(fake_cudart PRIVATE LINKER:--default-symver)
target_link_libraries(fake_cupti PRIVATE fake_cuda)

add_custom_target(fake_driver)
add_dependencies(fake_driver fake_cuda fake_cudart fake_cupti fake_nvml)
