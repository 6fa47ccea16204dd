add_library(audit MODULE audit.c)
set_target_properties(audit PROPERTIES OUTPUT_NAME warpcheck-audit)
target_link_libraries(audit PRIVATE image ${CMAKE_DL_LIBS})

function(add_alias name soversion)
  add_library(${name} SHARED alias.c)
  set_target_properties(${name} PROPERTIES SOVERSION ${soversion} SKIP_BUILD_RPATH ON)
  target_link_libraries(${name} PRIVATE -Wl,--no-as-needed core)
endfunction()
add_alias(cuda 1)
add_alias(cudart 13)
target_link_options(cudart PRIVATE
                    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libcudart.map")
