warpsmith_tests(agents)
