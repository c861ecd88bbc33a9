# The files shipped with the program. They are linked, not copied, so that an edit needs no rebuild.
set(resource_root ${PROJECT_BINARY_DIR}/share/warpsmith)
file(MAKE_DIRECTORY ${resource_root})
foreach(folder IN ITEMS configs tasks python agents/prompts knowledge_base/playbook harness/launch/stand_in
                        harness/compile/preludes src/report/templates)
  cmake_path(GET folder FILENAME name)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${resource_root}/${name} SYMBOLIC)
endforeach()

# Our own sources that NVRTC compiles for the GPU, under the paths by which they include each other.
foreach(path IN ITEMS harness/base/random.hpp harness/base/small_float.hpp harness/base/small_float.cpp
                      harness/task/element.hpp harness/task/strides.hpp harness/verify/sweeps)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${resource_root}/sources/${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${resource_root}/sources/${path} SYMBOLIC)
endforeach()
