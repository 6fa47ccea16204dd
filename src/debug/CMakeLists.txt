# The command writes twins too, and has no engine.
file(GLOB twin_sources CONFIGURE_DEPENDS twin/*.c twin/language/*.c)
add_library(twin STATIC ${twin_sources})
target_link_libraries(twin PUBLIC ptx)

# "debug" is a keyword in lists of libraries.
file(GLOB sources CONFIGURE_DEPENDS *.c *.S calls/*.c history/*.c)
add_library(debugger STATIC ${sources})
target_link_libraries(debugger PUBLIC twin check)
# gdb steps over code that has no lines.
set_source_files_properties(bridge.S PROPERTIES COMPILE_OPTIONS -g0)

file(GLOB_RECURSE gdb_commands CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     warpcheck_gdb/*.py)
foreach(file IN LISTS gdb_commands)
  configure_file(${file} "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${file}" COPYONLY)
endforeach()
file(MAKE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
file(CREATE_LINK warpcheck "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/warpcheck-gdb" SYMBOLIC)
