cmake_minimum_required(VERSION 3.22)
project(warpsmith VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# So that others can run what root installs, whatever its umask.
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

option(WARPSMITH_WERROR "Treat compiler warnings as errors" OFF)
option(WARPSMITH_TESTS "Build the tests, if GoogleTest and cpp-httplib are installed" ON)
option(WARPSMITH_UNITY "Compile the files of each folder as one unit: a faster first build, and slower later ones" ON)
option(WARPSMITH_FUZZ "Build the libFuzzer targets, which need clang" OFF)

include(cmake/dependencies.cmake)
include(cmake/sanitizers.cmake)
include(cmake/layers.cmake)
include(cmake/resources.cmake)

# The layers, lowest first. Each may use only the ones above it here.
warpsmith_layer(harness PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads cuda_headers
                PRIVATE tomlplusplus::tomlplusplus PkgConfig::seccomp PkgConfig::xxhash ${CMAKE_DL_LIBS})
warpsmith_layer(knowledge_base PUBLIC harness PRIVATE SQLite::SQLite3)
warpsmith_layer(agents PUBLIC knowledge_base PRIVATE CURL::libcurl tomlplusplus::tomlplusplus)
warpsmith_layer(src PUBLIC agents PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)

# Every program that compiles a candidate starts this one.
add_executable(warpsmith-nvrtc harness/compile/nvrtc_main.cpp)
target_link_libraries(warpsmith-nvrtc PRIVATE harness)

add_executable(warpsmith src/main.cpp)
target_link_libraries(warpsmith PRIVATE src)
add_dependencies(warpsmith warpsmith-nvrtc)

# The tarball carries some libraries in lib/warpsmith. The build has the same search path as the installed program,
# since CMake would otherwise pad it with empty entries, which stand for the working folder.
set_target_properties(warpsmith warpsmith-nvrtc PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(warpsmith PROPERTIES INSTALL_RPATH $ORIGIN/../lib/warpsmith)
set_target_properties(warpsmith-nvrtc PROPERTIES INSTALL_RPATH $ORIGIN/../../lib/warpsmith)

# By itself, so that its folder's .clang-tidy applies to it.
set_source_files_properties(harness/compile/line_diff.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(gpu_check)
include(cmake/install.cmake)
include(cmake/packages.cmake)

if(WARPSMITH_TESTS)
  find_package(GTest QUIET)
  find_path(httplib_folder httplib.h)
  if(TARGET GTest::gmock AND httplib_folder)
    enable_testing()
    add_subdirectory(tests)
  else()
    message(STATUS "The tests are left out: they need GoogleTest, GoogleMock and cpp-httplib, which scripts/test installs")
  endif()
endif()

add_subdirectory(benchmarks EXCLUDE_FROM_ALL)

if(WARPSMITH_FUZZ)
  add_subdirectory(fuzz)
endif()
