# CPack runs this on the staged files, before it packs them.
set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})

if(CPACK_GENERATOR STREQUAL DEB)
  # Debian keeps man pages compressed, and its zsh looks in another folder.
  execute_process(COMMAND gzip -9n ${prefix}/share/man/man1/warpsmith.1 COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${prefix}/share/zsh/site-functions ${prefix}/share/zsh/vendor-completions)
  return()
endif()

# The tarball carries the libraries whose names change from one distribution to the next, with their notices.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${prefix}/bin/warpsmith RESOLVED_DEPENDENCIES_VAR libraries
     PRE_INCLUDE_REGEXES "^lib(fmt|tomlplusplus)\\." PRE_EXCLUDE_REGEXES ".")
file(MAKE_DIRECTORY ${prefix}/lib/warpsmith)
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${prefix}/lib/warpsmith/${name})
  string(REPLACE ".so." "" debian_package ${name})
  file(GLOB notices /usr/share/doc/${debian_package}*/copyright)
  foreach(notice IN LISTS notices)
    file(COPY_FILE ${notice} ${prefix}/lib/warpsmith/${name}.copyright)
  endforeach()
endforeach()
