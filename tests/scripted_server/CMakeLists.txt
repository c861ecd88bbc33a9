pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
add_library(scripted_server STATIC scripted_server.cpp)
target_link_libraries(scripted_server PUBLIC harness PRIVATE PkgConfig::httplib)
