# CPack runs this on the staged files, to give them the form that Debian expects.
set(prefix ${CPACK_TEMPORARY_DIRECTORY}/usr)
file(GLOB_RECURSE binaries ${prefix}/bin/* ${prefix}/lib/*)
foreach(binary IN LISTS binaries)
  file(READ ${binary} magic LIMIT 4 HEX)
  if(magic STREQUAL 7f454c46 AND NOT IS_SYMLINK ${binary})
    execute_process(COMMAND strip --strip-unneeded ${binary} COMMAND_ERROR_IS_FATAL ANY)
  endif()
endforeach()
execute_process(COMMAND gzip -9n ${prefix}/share/man/man1/warpwise.1 COMMAND_ERROR_IS_FATAL ANY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/copyright ${prefix}/share/doc/warpwise/copyright
  COPYONLY NO_SOURCE_PERMISSIONS)
