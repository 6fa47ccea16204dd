# The instrumenter turns PTX into PTX, and knows nothing of CUDA.
file(GLOB_RECURSE instrument_sources CONFIGURE_DEPENDS instrument/*.c)
file(GLOB_RECURSE support_ptx instrument/*.ptx)
add_library(instrument STATIC ${instrument_sources} instrument/support.S)
set_source_files_properties(instrument/support.S PROPERTIES OBJECT_DEPENDS "${support_ptx}"
                            COMPILE_OPTIONS "-Wa,-I${CMAKE_CURRENT_SOURCE_DIR}/instrument")
target_link_libraries(instrument PUBLIC ptx)

# The audit module puts the real driver in this empty library's place.
add_library(real_driver SHARED ../api/takeover/alias.c)
set_target_properties(real_driver PROPERTIES OUTPUT_NAME warpcheck-real-driver)

set(patches ${CMAKE_CURRENT_BINARY_DIR}/patches.fatbin)
add_custom_command(OUTPUT ${patches}
                   COMMAND ${NVCC} --fatbin --compile-as-tools-patch -arch=all-major -maxrregcount=24
                           -Xcompiler=-iquote${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/machine/patches.cu
                           -o ${patches}
                   DEPENDS machine/patches.cu machine/layout.h instrument/layout.h VERBATIM)
set_source_files_properties(machine/patches.S PROPERTIES OBJECT_DEPENDS ${patches}
                            COMPILE_OPTIONS "-Wa,-I${CMAKE_CURRENT_BINARY_DIR}")

# The library that stands in for the driver inside the checked program.
file(GLOB_RECURSE driver_sources CONFIGURE_DEPENDS *.c *.S)
list(FILTER driver_sources EXCLUDE REGEX "/audit\\.c$|/src/gpu/instrument/")
add_library(gpu_driver MODULE ${driver_sources})
set_target_properties(gpu_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpu")
target_include_directories(gpu_driver SYSTEM PRIVATE "${CUDA_INCLUDE_DIR}"
                           "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(gpu_driver PRIVATE instrument replay check debugger image
                      -Wl,--push-state,--no-as-needed real_driver -Wl,--pop-state)
target_link_options(gpu_driver PRIVATE -Wl,-z,defs -Wl,-z,nodelete -Wl,-Bsymbolic
                    -Wl,-soname,libcuda.so.1
                    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/forward/exports.map")

add_library(gpu_audit MODULE audit.c)
set_target_properties(gpu_audit PROPERTIES OUTPUT_NAME warpcheck-gpu-audit)
target_link_libraries(gpu_audit PRIVATE loader)
