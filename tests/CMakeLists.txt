find_package(GTest REQUIRED)

warpsmith_headers(test plain <gmock/gmock.h>)
target_link_libraries(test_headers PRIVATE GTest::gmock)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_link_libraries(test_support PUBLIC harness GTest::gmock)
warpsmith_use_headers(test_support test)
target_compile_definitions(test_support PUBLIC WARPSMITH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# warpsmith_tests(<link arguments>): a test program of the calling folder's source files, named after the folder.
function(warpsmith_tests)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support ${ARGN})
  warpsmith_use_headers(${name}_tests test)
  warpsmith_unite(${name}_tests)
  add_dependencies(${name}_tests warpsmith-nvrtc)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
