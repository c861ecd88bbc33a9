# A build for scripts/sanitize. It changes how the code is compiled, and nothing of what the code does.
set(WARPSMITH_SANITIZE "" CACHE STRING "What to pass to -fsanitize=, such as address,undefined or thread")
if(NOT WARPSMITH_SANITIZE)
  return()
endif()

add_compile_options(-fsanitize=${WARPSMITH_SANITIZE} -g1 -fno-omit-frame-pointer)
add_link_options(-fsanitize=${WARPSMITH_SANITIZE})
if(WARPSMITH_SANITIZE MATCHES address)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

# Every program carries the sanitizers' options, since workers get almost none of the environment.
set(sanitizer_reports ${PROJECT_BINARY_DIR}/sanitizer-reports)
file(MAKE_DIRECTORY ${sanitizer_reports})
configure_file(cmake/sanitizer_options.cpp.in sanitizer_options.cpp @ONLY)
add_library(sanitizer_options OBJECT ${PROJECT_BINARY_DIR}/sanitizer_options.cpp)
target_compile_options(sanitizer_options PRIVATE -fno-sanitize=all)
add_library(sanitized_program INTERFACE)
target_sources(sanitized_program INTERFACE
  $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:$<TARGET_OBJECTS:sanitizer_options>>)
link_libraries(sanitized_program)

# A sanitizer's run time cannot start in a compiler's sandbox, which has no /proc and 4 GiB of address space. So this
# one program is built from plain copies of the files that it needs. A test runs its code in a sanitized process.
function(warpsmith_build_nvrtc_program_plainly)
  file(GLOB sources CONFIGURE_DEPENDS harness/base/*.cpp harness/compile/nvrtc*.cpp harness/compile/record.cpp
       harness/compile/toolkit*.cpp)
  get_target_property(libraries harness LINK_LIBRARIES)
  set_target_properties(warpsmith-nvrtc PROPERTIES SOURCES "${sources}" LINK_LIBRARIES "${libraries}")
  target_compile_options(warpsmith-nvrtc PRIVATE -fno-sanitize=all -ffunction-sections -fdata-sections)
  target_link_options(warpsmith-nvrtc PRIVATE -fno-sanitize=all LINKER:--gc-sections)
  warpsmith_unite(warpsmith-nvrtc)
endfunction()
cmake_language(DEFER CALL warpsmith_build_nvrtc_program_plainly)
