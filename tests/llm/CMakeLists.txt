warpsmith_tests(src scripted_server)
