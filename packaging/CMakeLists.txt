# The build tree is laid out as an installation, and every path in it is relative, so installing is
# copying and the result can be moved.
set(tree "${PROJECT_BINARY_DIR}")

# These stay out of bin, where they would hide or clash with NVIDIA's own.
file(MAKE_DIRECTORY "${tree}/lib/warpcheck/bin" "${tree}/share/man/man1")
foreach(name compute-sanitizer cuda-memcheck)
  file(CREATE_LINK ../../../bin/warpcheck "${tree}/lib/warpcheck/bin/${name}" SYMBOLIC)
endforeach()

# NVIDIA's wheels lack the name that -lcudart looks for.
file(WRITE "${tree}/lib/warpcheck/link/libcudart.so" "INPUT(libcudart.so.13)\n")

include(CMakePackageConfigHelpers)
configure_file(warpcheckConfig.cmake "${tree}/lib/cmake/warpcheck/warpcheckConfig.cmake" COPYONLY)
write_basic_package_version_file("${tree}/lib/cmake/warpcheck/warpcheckConfigVersion.cmake"
                                 COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

set(man_page "${tree}/share/man/man1/warpcheck.1")
add_custom_command(OUTPUT "${man_page}" DEPENDS warpcheck warpcheck.1.in ManPage.cmake VERBATIM
                   COMMAND "${CMAKE_COMMAND}" "-DWARPCHECK=$<TARGET_FILE:warpcheck>"
                           "-DVERSION=${PROJECT_VERSION}" "-DOUTPUT=${man_page}"
                           -P "${CMAKE_CURRENT_SOURCE_DIR}/ManPage.cmake")
add_custom_target(man_page ALL DEPENDS "${man_page}")

# Every user can run what is installed, whatever the umask of the build.
set(runnable OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
if(SKBUILD)
  include(Wheel.cmake)
  return()
endif()
install(DIRECTORY "${tree}/bin/" DESTINATION bin FILE_PERMISSIONS ${runnable}
        FILES_MATCHING PATTERN "warpcheck*")
install(DIRECTORY "${tree}/lib/warpcheck" "${tree}/lib/cmake" DESTINATION lib
        PATTERN __pycache__ EXCLUDE PATTERN warpcheck-replay PERMISSIONS ${runnable})
install(FILES "${man_page}" DESTINATION share/man/man1)
install(FILES warpcheck.bash DESTINATION share/bash-completion/completions RENAME warpcheck)
install(FILES "${PROJECT_SOURCE_DIR}/README.md" DESTINATION share/doc/warpcheck)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" "${PROJECT_SOURCE_DIR}/examples"
        DESTINATION share/doc/warpcheck)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The warpcheck project" CACHE STRING "The .deb's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "checker and debugger for CUDA programs, with or without a GPU")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Runs an unmodified CUDA program and reports its memory faults, races, uses of
unwritten memory and barrier faults, each with its source line.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${tree}/lib/warpcheck")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gdb (>= 13), binutils")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_SOURCE_DIR}/debian/prerm")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_SOURCE_DIR}/FinishPackage.cmake")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
