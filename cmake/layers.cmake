add_library(project_options INTERFACE)
target_include_directories(project_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(project_options INTERFACE WARPSMITH_VERSION="${PROJECT_VERSION}")
# Contraction is off so that one seed gives the same inputs and results on every processor.
target_compile_options(project_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off $<$<BOOL:${WARPSMITH_WERROR}>:-Werror>)

# warpsmith_layer(FOLDER <link arguments>): a library of every source file under FOLDER.
function(warpsmith_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  # The stand-in runtime is compiled on the user's machine, into launchers.
  list(FILTER sources EXCLUDE REGEX "/harness/launch/stand_in/|/src/main\\.cpp$")
  if(NOT sources)
    add_library(${folder} INTERFACE)
    list(REMOVE_ITEM ARGN PUBLIC PRIVATE)
    target_link_libraries(${folder} INTERFACE project_options ${ARGN})
    return()
  endif()
  add_library(${folder} STATIC ${sources})
  target_link_libraries(${folder} PUBLIC project_options ${ARGN})

  # With no build type, only the code that touches every element is worth a long optimisation.
  # GCC 12 sees overflows in fmt at -O3 that are not there.
  if(NOT CMAKE_BUILD_TYPE)
    target_compile_options(${folder} PRIVATE -O1)
    list(FILTER sources INCLUDE REGEX "/harness/(emulator|verify)/|/harness/task/dtype")
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math;$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>")
  endif()
endfunction()
