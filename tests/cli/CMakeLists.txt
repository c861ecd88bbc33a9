warpsmith_tests(src scripted_server)
add_dependencies(cli_tests warpsmith fake_driver)
