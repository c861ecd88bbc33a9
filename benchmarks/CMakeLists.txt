add_subdirectory(emulator_speed)
add_subdirectory(mutants)

add_executable(compile_speed compile_speed.cpp)
target_link_libraries(compile_speed PRIVATE harness)
warpsmith_use_headers(compile_speed modest)
add_dependencies(compile_speed warpsmith)
add_subdirectory(tensor_speed)
add_subdirectory(tuner_replay)

add_executable(soak soak.cpp)
target_link_libraries(soak PRIVATE agents)
warpsmith_use_headers(soak modest)

add_executable(recall_speed recall_speed.cpp)
target_link_libraries(recall_speed PRIVATE knowledge_base)
warpsmith_use_headers(recall_speed modest)

if(TARGET simulated_worker)
  add_executable(cluster_load cluster_load.cpp)
  target_link_libraries(cluster_load PRIVATE src)
  warpsmith_use_headers(cluster_load modest)
  add_dependencies(cluster_load simulated_worker)
endif()
