# CPack runs this on the staged files.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")
  execute_process(COMMAND gzip -9n "${share}/man/man1/warpcheck.1" COMMAND_ERROR_IS_FATAL ANY)
  file(CREATE_LINK warpcheck.1.gz "${share}/man/man1/warpcheck-gdb.1.gz" SYMBOLIC)
  configure_file("${CMAKE_CURRENT_LIST_DIR}/debian/lintian-overrides"
                 "${share}/lintian/overrides/warpcheck" COPYONLY)
endif()
# The builder's umask must not reach the package.
execute_process(COMMAND chmod -R u+rwX,go+rX,go-w "${CPACK_TEMPORARY_DIRECTORY}"
                COMMAND_ERROR_IS_FATAL ANY)
