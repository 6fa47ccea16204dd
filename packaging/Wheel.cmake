# The wheel puts the usual tree into the Python environment, so that no Python stands between the
# command and the program. A wheel cannot hold links, so the command's other names are scripts.
function(install_alias name folder way_to_bin)
  configure_file(alias.in ${name} @ONLY)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/${name}" DESTINATION "${folder}")
endfunction()

set(prefix "${SKBUILD_DATA_DIR}")
install(PROGRAMS "$<TARGET_FILE:warpcheck>" DESTINATION "${SKBUILD_SCRIPTS_DIR}")
install_alias(warpcheck-gdb "${SKBUILD_SCRIPTS_DIR}" .)
install_alias(compute-sanitizer "${prefix}/lib/warpcheck/bin" ../../../bin)
install_alias(cuda-memcheck "${prefix}/lib/warpcheck/bin" ../../../bin)
install(DIRECTORY "${tree}/lib/warpcheck" "${tree}/lib/cmake" DESTINATION "${prefix}/lib"
        PATTERN bin EXCLUDE PATTERN __pycache__ EXCLUDE
        PATTERN warpcheck-replay PERMISSIONS ${runnable})
install(FILES "${man_page}" DESTINATION "${prefix}/share/man/man1")
install(FILES warpcheck.bash DESTINATION "${prefix}/share/bash-completion/completions"
        RENAME warpcheck)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/python/" DESTINATION . FILES_MATCHING PATTERN "*.py"
        PATTERN __pycache__ EXCLUDE)
