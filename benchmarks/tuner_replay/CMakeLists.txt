add_executable(tuner_replay main.cpp)
target_link_libraries(tuner_replay PRIVATE agents)
