# One library for each folder. docs/architecture.md says which others each may use.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c ${name}/*.S)
  list(FILTER sources EXCLUDE REGEX "/cpu/vector/[^/]*$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${layer_USES})
endfunction()

# libiberty, the demangler, has an xcalloc of its own, so it must be linked after base.
add_layer(base USES ${IBERTY_LIBRARY})
add_layer(finding USES base Threads::Threads)
add_layer(ptx USES base Threads::Threads)
add_layer(image USES base PkgConfig::COMPRESSION)
add_layer(loader USES image ${CMAKE_DL_LIBS})
add_layer(cpu USES ptx m)
add_layer(cuda USES cpu loader)
target_include_directories(cuda SYSTEM PUBLIC "${CUDA_INCLUDE_DIR}")
add_layer(check USES cuda finding)
add_layer(launch_file USES base PkgConfig::COMPRESSION)
add_layer(replay USES check launch_file)

# Only other libraries call the functions of check/libraries/names.c.
target_link_options(check INTERFACE -Wl,--undefined=InitializeInjectionNvtx2)
add_layer(symbols USES base PkgConfig::DW)
add_layer(report USES finding symbols PkgConfig::JANSSON PkgConfig::EXPAT PkgConfig::PCRE2)
set(page "${CMAKE_CURRENT_SOURCE_DIR}/report/page")
set_source_files_properties(${page}/assets.S PROPERTIES OBJECT_DEPENDS "${page}/page.css;${page}/page.js")

# The engine rounds exactly where the PTX says, and nowhere else.
set(exact_floats -ffp-contract=off -fno-math-errno)
target_compile_options(cpu PRIVATE ${exact_floats} -frounding-math)
target_sources(cpu PRIVATE cpu/vector/choose.c)
file(GLOB vector_sources CONFIGURE_DEPENDS cpu/vector/*.c)
list(FILTER vector_sources EXCLUDE REGEX "/choose.c$")
foreach(variant portable avx2 avx512)
  add_library(vector_${variant} OBJECT ${vector_sources})
  target_compile_options(vector_${variant} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3> ${exact_floats}
                         -fno-trapping-math)
  target_sources(cpu PRIVATE $<TARGET_OBJECTS:vector_${variant}>)
endforeach()
target_compile_options(vector_avx2 PRIVATE -mavx2 -mfma -mbmi -mbmi2)
target_compile_options(vector_avx512 PRIVATE -mavx512f -mavx512vl -mavx512bw -mavx512dq -mfma -mbmi
                       -mbmi2 -mprefer-vector-width=512)

include(${PROJECT_SOURCE_DIR}/cmake/EntryPoints.cmake)
write_entry_points("${CUDA_INCLUDE_DIR}" "${PROJECT_BINARY_DIR}/generated")

# The library that runs inside the checked program.
file(GLOB_RECURSE api_sources CONFIGURE_DEPENDS api/*.c api/*.S)
list(FILTER api_sources EXCLUDE REGEX "/(api/takeover|openblas)/[^/]*$")
add_library(core SHARED ${api_sources})
set_target_properties(core PROPERTIES OUTPUT_NAME warpcheck)
target_include_directories(core SYSTEM PRIVATE "${CUDA_INCLUDE_DIR}" "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(core PRIVATE replay check debugger image)
target_link_options(core PRIVATE -Wl,-z,defs -Wl,-z,nodelete -Wl,-Bsymbolic
                    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/takeover/exports.map")

add_library(multiply MODULE api/libraries/blas/openblas/multiply.c)
set_target_properties(multiply PROPERTIES OUTPUT_NAME warpcheck-multiply)
target_include_directories(multiply SYSTEM PRIVATE "${OPENBLAS_INCLUDE_DIR}")
target_link_libraries(multiply PRIVATE "${OPENBLAS_LIBRARY}" m Threads::Threads)
target_link_options(multiply PRIVATE -Wl,-z,defs -Wl,--exclude-libs,ALL)
add_dependencies(core multiply)

add_subdirectory(api/takeover)
add_subdirectory(debug)
add_subdirectory(gpu)
add_subdirectory(cli)
