add_library(project_options INTERFACE)
target_include_directories(project_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(project_options INTERFACE WARPSMITH_VERSION="${PROJECT_VERSION}")
# Contraction is off so that one seed gives the same inputs and results on every processor.
target_compile_options(project_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno -fno-trapping-math -fPIC
  $<$<BOOL:${WARPSMITH_WERROR}>:-Werror>)

# Parsing the standard library is a third of the build, so each level of optimisation does it once.
# GCC 12 sees overflows in fmt at -O3 that are not there.
set(level_plain -O0)
set(level_modest -O1)
set(level_hot -O3 $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
# Instrumented code takes several times as long to optimise.
if(WARPSMITH_SANITIZE)
  set(level_modest -O0)
  set(level_hot -O1)
endif()
set(common_headers <algorithm> <array> <chrono> <cmath> <filesystem> <fmt/core.h> <functional> <map> <memory> <mutex>
                   <optional> <set> <span> <stop_token> <string> <thread> <unordered_map> <variant> <vector>)

# warpsmith_headers(NAME LEVEL <headers>): precompiles the common headers and these, for warpsmith_use_headers.
function(warpsmith_headers name level)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(${name}_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${name}_headers PRIVATE project_options fmt::fmt Threads::Threads)
  target_precompile_headers(${name}_headers PRIVATE ${common_headers} ${ARGN})
  if(NOT CMAKE_BUILD_TYPE)
    target_compile_options(${name}_headers PRIVATE ${level_${level}})
  endif()
endfunction()

# warpsmith_use_headers(TARGET NAME): with no build type, the target is optimised as those headers were.
function(warpsmith_use_headers target name)
  target_precompile_headers(${target} REUSE_FROM ${name}_headers)
  target_compile_options(${target} PRIVATE $<TARGET_PROPERTY:${name}_headers,COMPILE_OPTIONS>)
endfunction()

# warpsmith_unite(TARGET): compiles and lints the files of each folder as one unit, in a third of the time. A name in
# an anonymous namespace must therefore be unique in its folder.
function(warpsmith_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WARPSMITH_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  # The families of instructions share their names on purpose, and spend their time on templates of their own.
  list(FILTER sources EXCLUDE REGEX "/emulator/instructions/[^/]*$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

warpsmith_headers(modest modest)
warpsmith_headers(hot hot)

# warpsmith_layer(FOLDER <link arguments>): a library of every source file under FOLDER.
function(warpsmith_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  # The stand-in runtime is compiled on the user's machine, into launchers.
  list(FILTER sources EXCLUDE REGEX "/harness/launch/stand_in/|/(src/|nvrtc_)main\\.cpp$")
  # Only the code that touches every element is worth a long optimisation.
  set(hot_sources ${sources})
  set(hot_paths "/harness/emulator/(instructions|run|observers)/|/harness/verify/host_processor|/harness/task/dtype")
  # At -O0, the checks of ASan and UBSan make more of the code slow enough to matter.
  if(WARPSMITH_SANITIZE MATCHES address)
    string(APPEND hot_paths "|/harness/(base|emulator|task|verify)/")
  endif()
  list(FILTER hot_sources INCLUDE REGEX ${hot_paths})
  list(FILTER sources EXCLUDE REGEX ${hot_paths})

  add_library(${folder} STATIC ${sources})
  target_link_libraries(${folder} PUBLIC project_options ${ARGN})
  warpsmith_use_headers(${folder} modest)
  warpsmith_unite(${folder})
  if(hot_sources)
    add_library(${folder}_hot OBJECT ${hot_sources})
    target_link_libraries(${folder}_hot PUBLIC project_options ${ARGN})
    warpsmith_use_headers(${folder}_hot hot)
    warpsmith_unite(${folder}_hot)
    target_sources(${folder} PRIVATE $<TARGET_OBJECTS:${folder}_hot>)
  endif()
endfunction()
