cmake_minimum_required(VERSION 3.18)
project(warpcheck VERSION 0.1.0 LANGUAGES C ASM)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "warpcheck runs on x86-64 Linux only")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(WARPCHECK_WERROR "Treat compiler warnings as errors" OFF)
option(WARPCHECK_FUZZ "With clang, build the fuzzers under ASan and UBSan" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpcheck")

add_compile_definitions(_GNU_SOURCE)
# Fields that an initialiser leaves out are meant to be zero. Registers and device memory are
# read as whatever type an instruction names. Assertions stay on in every build.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-strict-aliasing -UNDEBUG
                    $<$<BOOL:${WARPCHECK_WERROR}>:-Werror>)
add_link_options(-Wl,--as-needed)
if(WARPCHECK_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(src)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET libzstd liblz4)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
find_library(IBERTY_LIBRARY iberty REQUIRED)

find_program(NVCC nvcc HINTS ENV CUDA_HOME PATH_SUFFIXES bin PATHS /usr/local/cuda REQUIRED)
get_filename_component(nvcc_path "${NVCC}" REALPATH)
get_filename_component(nvcc_dir "${nvcc_path}" DIRECTORY)
find_path(CUDA_INCLUDE_DIR cuda_runtime_api.h REQUIRED
          HINTS "${nvcc_dir}/../include" "${nvcc_dir}/../targets/x86_64-linux/include")
file(STRINGS "${CUDA_INCLUDE_DIR}/cuda.h" cuda_13 REGEX "define CUDA_VERSION +13[0-9][0-9][0-9]")
if(NOT cuda_13)
  message(FATAL_ERROR "${CUDA_INCLUDE_DIR} is not from CUDA 13; ./dev build fetches headers that are")
endif()

add_subdirectory(src)
add_subdirectory(packaging)

if(WARPCHECK_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
