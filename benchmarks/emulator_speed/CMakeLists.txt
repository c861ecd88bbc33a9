add_executable(emulator_speed main.cpp contenders.cpp jobs.cpp)
target_link_libraries(emulator_speed PRIVATE harness CLI11::CLI11)
warpsmith_use_headers(emulator_speed modest)
# The yardstick is a scalar loop at -O2, whatever the build type.
set_source_files_properties(jobs.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-tree-vectorize" SKIP_PRECOMPILE_HEADERS ON)
