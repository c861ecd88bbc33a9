# The .deb and the tarball, which scripts/package makes.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} warpsmith program / ${PROJECT_BINARY_DIR} warpsmith docs /)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/finish_package.cmake)
set(CPACK_PACKAGE_FILE_NAME warpsmith-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "warpsmith maintainers <maintainers@warpsmith.invalid>" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "optimizer and verifier of CUDA kernels")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "\
warpsmith takes a CUDA file and hands back a faster drop-in one, with
evidence. It runs kernels on a GPU, or on its own emulator.

It needs a CUDA toolkit of 12.6 or later, which is not in this package.
`warpsmith doctor` says how to get one.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# g++ builds every launcher, and brings the static C and C++ libraries that are linked into it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, ca-certificates")
# pip is for install-toolkit. No package is named for the toolkit: Debian's and Ubuntu's own are too old.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3-pip)
# nats.c is loaded on first use, in the minor version that was built against.
pkg_check_modules(nats QUIET libnats)
if(nats_VERSION MATCHES "^[0-9]+\\.[0-9]+")
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libnats${CMAKE_MATCH_0}")
endif()

include(CPack)
