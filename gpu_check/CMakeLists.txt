# The program behind scripts/gpu-check. See docs/gpu-check.md.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(gpu_check STATIC ${sources})
target_link_libraries(gpu_check PUBLIC harness)
warpsmith_use_headers(gpu_check modest)
warpsmith_unite(gpu_check)

add_executable(warpsmith-gpu-check main.cpp)
target_link_libraries(warpsmith-gpu-check PRIVATE gpu_check CLI11::CLI11)
add_dependencies(warpsmith-gpu-check warpsmith)

# Only scripts/bundle installs these.
install(TARGETS warpsmith-gpu-check DESTINATION bin COMPONENT gpu-check EXCLUDE_FROM_ALL)
warpsmith_ship(gpu_check/test_kernels COMPONENT gpu-check)
