add_library(audit MODULE audit.c newer.c patch.c)
set_target_properties(audit PROPERTIES OUTPUT_NAME warpcheck-audit)
target_link_libraries(audit PRIVATE loader)

function(add_alias name soversion)
  add_library(${name}_alias SHARED alias.c)
  set_target_properties(${name}_alias PROPERTIES OUTPUT_NAME ${name} SOVERSION ${soversion})
  target_link_libraries(${name}_alias PRIVATE -Wl,--no-as-needed core)
endfunction()
add_alias(cuda 1)
add_alias(cudart 13)
target_link_options(cudart_alias PRIVATE
                    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libcudart.map")

add_library(cudart12 SHARED alias12.S)
set_target_properties(cudart12 PROPERTIES OUTPUT_NAME cudart SUFFIX .so.12 LINKER_LANGUAGE C)
target_include_directories(cudart12 PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(cudart12 PRIVATE core)
target_link_options(cudart12 PRIVATE
                    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libcudart12.map")

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" python/*.py)
foreach(module IN LISTS modules)
  configure_file(${module} "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${module}" COPYONLY)
endforeach()
