cmake_minimum_required(VERSION 3.22)
project(warpsmith VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
option(WARPSMITH_WERROR "Treat compiler warnings as errors" OFF)
option(WARPSMITH_TESTS "Build the tests" ON)
option(WARPSMITH_UNITY "Compile the files of each folder as one unit: a faster first build, and slower later ones" ON)
option(WARPSMITH_FUZZ "Build the libFuzzer targets, which need clang" OFF)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)
include(cmake/resources.cmake)

# The layers, lowest first. Each may use only the ones above it here.
warpsmith_layer(harness PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads cuda_headers
                PRIVATE tomlplusplus::tomlplusplus PkgConfig::seccomp PkgConfig::xxhash ${CMAKE_DL_LIBS})
warpsmith_layer(knowledge_base PUBLIC harness PRIVATE SQLite::SQLite3)
warpsmith_layer(agents PUBLIC knowledge_base PRIVATE CURL::libcurl tomlplusplus::tomlplusplus)
warpsmith_layer(src PUBLIC agents PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)

# Every program that compiles a candidate needs this one beside it.
add_executable(warpsmith-nvrtc harness/compile/nvrtc_main.cpp)
target_link_libraries(warpsmith-nvrtc PRIVATE harness)

if(EXISTS ${PROJECT_SOURCE_DIR}/src/main.cpp)
  add_executable(warpsmith src/main.cpp)
  target_link_libraries(warpsmith PRIVATE src)
  add_dependencies(warpsmith warpsmith-nvrtc)
endif()

# By itself, so that its folder's .clang-tidy applies to it.
set_source_files_properties(harness/compile/line_diff.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(harness/compile/toolkit.cpp PROPERTIES
  COMPILE_DEFINITIONS WARPSMITH_BUILD_NVCC="${CUDAToolkit_NVCC_EXECUTABLE}")

add_subdirectory(gpu_check)

if(WARPSMITH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

add_subdirectory(benchmarks EXCLUDE_FROM_ALL)

if(WARPSMITH_FUZZ)
  add_subdirectory(fuzz)
endif()
