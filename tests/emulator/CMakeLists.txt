warpsmith_tests(harness)
# The model joins whole vector clocks, which takes minutes without optimisation.
set_source_files_properties(race_model_test.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
