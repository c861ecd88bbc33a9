warpsmith_tests(harness)
set_tests_properties(harness PROPERTIES COST 1000) # Long, so it starts first.
