# libFuzzer targets. scripts/fuzz builds and runs them.
if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "WARPSMITH_FUZZ needs clang: configure with -DCMAKE_CXX_COMPILER=clang++")
endif()

# warpsmith_fuzzer(NAME <patterns under harness/>): fuzz_NAME, from NAME.cpp and only the sources that match.
# What only unused code calls need not be listed. Calling a function that was left out crashes at address 0.
function(warpsmith_fuzzer name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/harness/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_executable(fuzz_${name} ${name}.cpp ${sources})
  target_compile_options(fuzz_${name} PRIVATE ${sanitizers} -O1 -gline-tables-only -w -ffunction-sections -fdata-sections)
  target_link_options(fuzz_${name} PRIVATE ${sanitizers} -no-pie -Wl,--unresolved-symbols=ignore-in-object-files)
  target_link_libraries(fuzz_${name} PRIVATE project_options fmt::fmt nlohmann_json::nlohmann_json cuda_headers
                        tomlplusplus::tomlplusplus PkgConfig::xxhash Threads::Threads)
endfunction()

warpsmith_fuzzer(pipe base/text.cpp measure/occupancy.cpp launch/call_budget.cpp launch/device.cpp launch/footprint.cpp
                 launch/kernel_table.cpp launch/launch_limits.cpp launch/launcher_link.cpp launch/launcher_memory.cpp
                 launch/loaded_program.cpp launch/plan_recorder.cpp launch/requests.cpp launch/stream_*.cpp
                 launch/tensor_map.cpp emulator/memory.cpp emulator/run/warp.cpp emulator/observers/stream_races.cpp
                 emulator/observers/touch_map.cpp)
set(outline base/text.cpp compile/tokens.cpp compile/outline.cpp compile/includes.cpp)
warpsmith_fuzzer(slicer ${outline} compile/slice.cpp compile/editor.cpp compile/*_view.cpp)
warpsmith_fuzzer(new_text ${outline} base/files.cpp base/file_jail.cpp task/dtype.cpp compile/call_glue.cpp
                 compile/build_settings.cpp compile/include_scope.cpp compile/inline_headers.cpp
                 compile/erasure.cpp compile/leftovers.cpp compile/side_effects.cpp compile/static_initialisers.cpp)
warpsmith_fuzzer(task base/text.cpp base/files.cpp base/finding.cpp base/toml_value.cpp base/small_float.cpp
                 compile/tokens.cpp task/*.cpp)
warpsmith_fuzzer(ptx base/text.cpp base/small_float.cpp emulator/memory.cpp emulator/ptx/*.cpp emulator/decode/*.cpp
                 emulator/instructions/*.cpp emulator/instructions/*/*.cpp emulator/run/*.cpp)
# Optimising the instructions' handlers takes minutes, and none of them runs.
target_compile_options(fuzz_ptx PRIVATE -O0)
