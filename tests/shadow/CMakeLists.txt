warpsmith_tests(harness)
target_sources(shadow_tests PRIVATE ../emulator/rig.cpp)
