file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
list(FILTER cli_sources EXCLUDE REGEX "/replayer\\.c$")
add_executable(warpcheck ${cli_sources})
target_compile_definitions(warpcheck PRIVATE WARPCHECK_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpcheck PRIVATE report launch_file image ptx twin ${CMAKE_DL_LIBS})
add_dependencies(warpcheck core audit cuda_alias cudart_alias cudart12)

# Its lines would be the first that gdb lists.
add_executable(replayer replay/replayer.c)
target_compile_options(replayer PRIVATE -g0 -fPIC)
set_target_properties(replayer PROPERTIES OUTPUT_NAME warpcheck-replay
                      RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
add_dependencies(warpcheck replayer)

# What `warpcheck explain` prints.
file(GLOB kind_pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/kinds/*.md")
foreach(page IN LISTS kind_pages)
  get_filename_component(name "${page}" NAME)
  configure_file("${page}" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kinds/${name}" COPYONLY)
endforeach()
