warpsmith_tests(agents)
add_dependencies(infer_tests warpsmith)
