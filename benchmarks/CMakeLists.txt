find_package(benchmark REQUIRED)

add_executable(emulator_speed emulator_speed.cpp)
target_link_libraries(emulator_speed PRIVATE harness benchmark::benchmark)
