# What `cmake --install` puts where. The program finds its parts by these paths from its own, so they are not settings.
#
# Components: `program` (with the files of resources.cmake), `docs`, and `toolkit`, which packages leave out.
install(TARGETS warpsmith DESTINATION bin COMPONENT program)
install(TARGETS warpsmith-nvrtc DESTINATION libexec/warpsmith COMPONENT program)

# A toolkit that scripts/run fetched would go with the checkout, so the installed tree gets a copy.
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${toolkit_home} is_toolkit_in_checkout)
if(is_toolkit_in_checkout)
  file(REAL_PATH ${toolkit_home} real_toolkit_home)
  install(DIRECTORY ${real_toolkit_home}/ DESTINATION lib/warpsmith/cuda USE_SOURCE_PERMISSIONS COMPONENT toolkit)
else()
  install(FILES ${resource_root}/toolkit.txt DESTINATION share/warpsmith COMPONENT toolkit)
endif()

add_custom_command(TARGET warpsmith POST_BUILD COMMAND warpsmith --man-page > warpsmith.1 BYPRODUCTS warpsmith.1 VERBATIM)
install(FILES ${PROJECT_BINARY_DIR}/warpsmith.1 DESTINATION share/man/man1 COMPONENT docs)
install(FILES README.md DESTINATION share/doc/warpsmith COMPONENT docs)
install(DIRECTORY docs examples DESTINATION share/doc/warpsmith COMPONENT docs PATTERN "__pycache__" EXCLUDE)
install(FILES src/cli/shells/warpsmith.bash DESTINATION share/bash-completion/completions RENAME warpsmith COMPONENT docs)
install(FILES src/cli/shells/warpsmith.zsh DESTINATION share/zsh/site-functions RENAME _warpsmith COMPONENT docs)
install(FILES src/cli/shells/warpsmith.fish DESTINATION share/fish/vendor_completions.d COMPONENT docs)
