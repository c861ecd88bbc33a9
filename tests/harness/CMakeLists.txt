warpsmith_tests(harness)
