warpsmith_tests(src)
