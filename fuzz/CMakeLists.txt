# libFuzzer targets. scripts/fuzz builds and runs them.
if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "WARPSMITH_FUZZ needs clang: configure with -DCMAKE_CXX_COMPILER=clang++")
endif()

# warpsmith_fuzzer(NAME <patterns under harness/>): fuzz_NAME, from NAME.cpp and only the sources that match.
# Unused code is dropped, so what only that code calls need not be listed.
function(warpsmith_fuzzer name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/harness/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_executable(fuzz_${name} ${name}.cpp ${sources})
  target_compile_options(fuzz_${name} PRIVATE ${sanitizers} -O1 -gline-tables-only -w -ffunction-sections -fdata-sections)
  target_link_options(fuzz_${name} PRIVATE ${sanitizers} -Wl,--gc-sections)
  target_link_libraries(fuzz_${name} PRIVATE project_options fmt::fmt nlohmann_json::nlohmann_json cuda_headers
                        tomlplusplus::tomlplusplus PkgConfig::xxhash Threads::Threads)
endfunction()

warpsmith_fuzzer(slicer base/text.cpp compile/tokens.cpp compile/outline.cpp compile/slice.cpp)
warpsmith_fuzzer(pipe base/text.cpp measure/occupancy.cpp launch/call_budget.cpp launch/device.cpp launch/footprint.cpp
                 launch/kernel_table.cpp launch/launch_limits.cpp launch/launcher_link.cpp launch/launcher_memory.cpp
                 launch/loaded_program.cpp launch/plan_recorder.cpp launch/requests.cpp launch/stream_*.cpp
                 launch/tensor_map.cpp emulator/memory.cpp emulator/run/warp.cpp emulator/observers/stream_races.cpp
                 emulator/observers/touch_map.cpp)
