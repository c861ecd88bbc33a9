find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(CURL REQUIRED)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
# These have only a header. Looking now gives a clearer error than the compiler's.
find_path(dtl_folder dtl/dtl.hpp REQUIRED)
find_path(mustache_folder kainjow/mustache.hpp REQUIRED)

# Ubuntu 22.04 has no package of it.
find_package(tomlplusplus QUIET)
if(NOT tomlplusplus_FOUND)
  include(FetchContent)
  FetchContent_Declare(tomlplusplus GIT_REPOSITORY https://github.com/marzer/tomlplusplus GIT_TAG v3.4.0 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(tomlplusplus)
endif()

# Only headers: NVRTC, CUPTI and the driver are loaded at run time, from the machine that runs the program.
find_package(CUDAToolkit 12.6 REQUIRED)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
# Some of NVIDIA's installers keep CUPTI apart.
if(EXISTS ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
  target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
endif()
