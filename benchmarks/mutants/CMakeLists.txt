add_executable(mutants allclose.cpp main.cpp mutations.cpp)
target_link_libraries(mutants PRIVATE harness)
target_compile_definitions(mutants PRIVATE SURVIVORS_FILE="${CMAKE_CURRENT_SOURCE_DIR}/survivors.toml")
warpsmith_use_headers(mutants modest)
