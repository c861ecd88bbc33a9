# The files shipped with the program, in share/warpsmith. The build folder has links to them, so that an edit needs no
# rebuild. An installed tree has copies.
set(resource_root ${PROJECT_BINARY_DIR}/share/warpsmith)

# warpsmith_ship(PATH [UNDER FOLDER] [COMPONENT NAME]): ships a file or a folder of the checkout, under its own name.
function(warpsmith_ship path)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "UNDER;COMPONENT" "")
  if(NOT arg_COMPONENT)
    set(arg_COMPONENT program)
  endif()
  set(source ${PROJECT_SOURCE_DIR}/${path})
  cmake_path(GET path FILENAME name)
  file(MAKE_DIRECTORY ${resource_root}/${arg_UNDER})
  file(CREATE_LINK ${source} ${resource_root}/${arg_UNDER}/${name} SYMBOLIC)

  set(where DESTINATION share/warpsmith/${arg_UNDER} COMPONENT ${arg_COMPONENT})
  if(NOT arg_COMPONENT STREQUAL program)
    list(APPEND where EXCLUDE_FROM_ALL)
  endif()
  if(IS_DIRECTORY ${source})
    install(DIRECTORY ${source} ${where} PATTERN ".*" EXCLUDE PATTERN "__pycache__" EXCLUDE
            PATTERN "*.optimized.*" EXCLUDE PATTERN "python/tests" EXCLUDE)
  elseif(path MATCHES "^scripts/")
    install(PROGRAMS ${source} ${where})
  else()
    install(FILES ${source} ${where})
  endif()
endfunction()

# Every file of the stand-in runtime is compiled, so one that an earlier version installed must go.
install(CODE [[file(REMOVE_RECURSE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/warpsmith/stand_in")]] COMPONENT program)

foreach(path IN ITEMS configs tasks python agents/prompts knowledge_base/playbook harness/launch/stand_in
                      harness/compile/preludes src/report/templates src/cli/doctor_task src/cli/shells
                      scripts/install-toolkit)
  warpsmith_ship(${path})
endforeach()

# Our own sources that NVRTC compiles for the GPU, under the paths by which they include each other.
foreach(path IN ITEMS harness/base/random.hpp harness/base/small_float.hpp harness/base/small_float.cpp
                      harness/task/element.hpp harness/task/strides.hpp harness/verify/sweeps)
  cmake_path(GET path PARENT_PATH folder)
  warpsmith_ship(${path} UNDER sources/${folder})
endforeach()

# The program prefers the toolkit that it was built against. This is a file, and not compiled in, so that a package can
# leave it out: on another machine, the path is nobody's to trust.
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit_home)
file(WRITE ${resource_root}/toolkit.txt "${toolkit_home}\n")
