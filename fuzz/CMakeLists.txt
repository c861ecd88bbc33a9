# libFuzzer targets. scripts/fuzz builds and runs them.
if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "WARPSMITH_FUZZ needs clang: configure with -DCMAKE_CXX_COMPILER=clang++")
endif()

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)

# warpsmith_fuzzed(TARGET <patterns under harness/>): adds the sources that match, and the sanitizers.
function(warpsmith_fuzzed target)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/harness/)
  if(ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
    target_sources(${target} PRIVATE ${sources})
  endif()
  target_compile_options(${target} PRIVATE ${sanitizers} -O1 -gline-tables-only -w -ffunction-sections -fdata-sections)
  target_link_libraries(${target} PRIVATE project_options fmt::fmt nlohmann_json::nlohmann_json cuda_headers
                        tomlplusplus::tomlplusplus PkgConfig::seccomp PkgConfig::xxhash Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

# By whole folders, so that a new file cannot be forgotten. Only what a target calls is linked into it.
add_library(fuzzed_readers STATIC)
warpsmith_fuzzed(fuzzed_readers base/*.cpp task/*.cpp task/reading/*.cpp compile/*.cpp)
# dtl has a member that Clang rejects, and that nothing calls.
set_source_files_properties(${PROJECT_SOURCE_DIR}/harness/compile/line_diff.cpp PROPERTIES
                            COMPILE_OPTIONS -fdelayed-template-parsing)

# warpsmith_fuzzer(NAME <patterns under harness/>): fuzz_NAME, from NAME.cpp, the readers and the sources that match.
# What only unused code calls need not be listed. Calling a function that was left out crashes at address 0.
function(warpsmith_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp)
  warpsmith_fuzzed(fuzz_${name} ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_readers)
  target_link_options(fuzz_${name} PRIVATE ${sanitizers})
  if(ARGN)
    target_link_options(fuzz_${name} PRIVATE -no-pie -Wl,--unresolved-symbols=ignore-in-object-files)
  endif()
endfunction()

warpsmith_fuzzer(task)
warpsmith_fuzzer(slicer)
warpsmith_fuzzer(new_text)
warpsmith_fuzzer(pipe measure/occupancy.cpp launch/call_budget.cpp launch/device.cpp launch/footprint.cpp
                 launch/kernel_table.cpp launch/launch_limits.cpp launch/launcher_link.cpp launch/launcher_memory.cpp
                 launch/loaded_program.cpp launch/plan_recorder.cpp launch/requests.cpp launch/stream_*.cpp
                 launch/tensor_map.cpp emulator/memory.cpp emulator/run/warp.cpp emulator/observers/stream_races.cpp
                 emulator/observers/touch_map.cpp)
warpsmith_fuzzer(ptx emulator/memory.cpp emulator/ptx/*.cpp emulator/decode/*.cpp emulator/instructions/*.cpp
                 emulator/instructions/*/*.cpp emulator/run/*.cpp)
# Optimising the instructions' handlers takes minutes, and none of them runs.
target_compile_options(fuzz_ptx PRIVATE -O0)
