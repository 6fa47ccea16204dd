# One library for each folder. What it links to is all that it may use.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "FOLDERS;USES")
  list(TRANSFORM layer_FOLDERS APPEND "/*.c")
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c ${layer_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${layer_USES})
endfunction()

add_layer(base)
add_layer(finding USES base Threads::Threads)
add_layer(ptx USES base Threads::Threads)
add_layer(image USES base PkgConfig::COMPRESSION PkgConfig::ELF)
add_layer(cpu FOLDERS cpu/decode USES ptx m)
add_layer(check FOLDERS check/race check/taint USES cpu finding ${CMAKE_DL_LIBS})
add_layer(symbols USES base PkgConfig::DW ${IBERTY_LIBRARY})
add_layer(report USES finding symbols PkgConfig::JANSSON)

# The engine rounds exactly where the PTX says, and nowhere else.
set(exact_floats -ffp-contract=off -fno-math-errno)
target_compile_options(cpu PRIVATE ${exact_floats} -frounding-math)
target_sources(cpu PRIVATE cpu/vector/choose.c)
foreach(variant portable avx2)
  add_library(vector_${variant} OBJECT cpu/vector/access.c cpu/vector/arithmetic.c cpu/vector/moves.c)
  target_compile_options(vector_${variant} PRIVATE -O3 ${exact_floats} -fno-trapping-math)
  target_sources(cpu PRIVATE $<TARGET_OBJECTS:vector_${variant}>)
endforeach()
target_compile_options(vector_avx2 PRIVATE -mavx2 -mfma -mbmi -mbmi2)

include(${PROJECT_SOURCE_DIR}/cmake/EntryPoints.cmake)
write_entry_points("${CUDA_INCLUDE_DIR}" "${PROJECT_BINARY_DIR}/generated")

# The library that runs inside the checked program.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.c api/*.S api/runtime/*.c api/driver/*.c)
add_library(core SHARED ${api_sources})
set_target_properties(core PROPERTIES OUTPUT_NAME warpcheck)
target_include_directories(core SYSTEM PRIVATE "${CUDA_INCLUDE_DIR}" "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(core PRIVATE check image)
target_link_options(core PRIVATE -Wl,-z,defs -Wl,-z,nodelete -Wl,-Bsymbolic
                    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/takeover/exports.map")

add_library(audit MODULE api/takeover/audit.c)
set_target_properties(audit PROPERTIES OUTPUT_NAME warpcheck-audit)
target_link_libraries(audit PRIVATE image ${CMAKE_DL_LIBS})

function(add_alias name soversion)
  add_library(${name} SHARED api/takeover/alias.c)
  set_target_properties(${name} PROPERTIES SOVERSION ${soversion} SKIP_BUILD_RPATH ON)
  target_link_libraries(${name} PRIVATE -Wl,--no-as-needed core)
endfunction()
add_alias(cuda 1)
add_alias(cudart 13)
target_link_options(cudart PRIVATE
                    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/takeover/libcudart.map")

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(warpcheck ${cli_sources})
target_compile_definitions(warpcheck PRIVATE WARPCHECK_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpcheck PRIVATE report image)
add_dependencies(warpcheck core audit cuda cudart)
