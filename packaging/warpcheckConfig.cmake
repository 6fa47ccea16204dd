# find_package(warpcheck) gives the program as warpcheck::warpcheck, and two functions:
#
#   warpcheck_prepare(TARGET [DEBUG])
#     Adds the flags that give findings their lines. DEBUG adds -G, for the debugger.
#
#   warpcheck_add_test(TARGET [DEBUG] [NAME name] [OPTIONS options...] [ARGS arguments...])
#     Also adds a test, named TARGET.warpcheck by default, that runs the target under warpcheck.
#
# warpcheck_SANITIZER is a compute-sanitizer command, for MEMORYCHECK_COMMAND.

get_filename_component(warpcheck_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(warpcheck_PREFIX "${warpcheck_PREFIX}/../../.." ABSOLUTE)
set(warpcheck_EXECUTABLE "${warpcheck_PREFIX}/bin/warpcheck")
set(warpcheck_SANITIZER "${warpcheck_PREFIX}/lib/warpcheck/bin/compute-sanitizer")

if(NOT TARGET warpcheck::warpcheck)
  add_executable(warpcheck::warpcheck IMPORTED GLOBAL)
  set_property(TARGET warpcheck::warpcheck PROPERTY IMPORTED_LOCATION "${warpcheck_EXECUTABLE}")
endif()

function(warpcheck_prepare target)
  cmake_parse_arguments(PARSE_ARGV 1 given "DEBUG" "" "")
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "warpcheck_prepare does not take: ${given_UNPARSED_ARGUMENTS}")
  endif()
  if(given_DEBUG)
    set_property(TARGET ${target} PROPERTY WARPCHECK_DEBUG ON)
    # The debugger needs the PTX itself, not the copy inside the machine code.
    get_property(architectures TARGET ${target} PROPERTY CUDA_ARCHITECTURES)
    string(REPLACE "-real" "" architectures "${architectures}")
    if(architectures)
      set_property(TARGET ${target} PROPERTY CUDA_ARCHITECTURES "${architectures}")
    endif()
  endif()
  # nvcc warns if it is given both flags, and a target may be prepared more than once.
  set(device_flag "$<IF:$<BOOL:$<TARGET_PROPERTY:WARPCHECK_DEBUG>>,-G,-lineinfo>")
  target_compile_options(${target} PRIVATE -g "$<$<COMPILE_LANGUAGE:CUDA>:${device_flag}>")
endfunction()

function(warpcheck_add_test target)
  cmake_parse_arguments(PARSE_ARGV 1 given "DEBUG" "NAME" "OPTIONS;ARGS")
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "warpcheck_add_test does not take: ${given_UNPARSED_ARGUMENTS}")
  endif()
  if(given_DEBUG)
    warpcheck_prepare(${target} DEBUG)
  else()
    warpcheck_prepare(${target})
  endif()
  if(NOT given_NAME)
    set(given_NAME "${target}.warpcheck")
  endif()
  add_test(NAME "${given_NAME}"
           COMMAND warpcheck::warpcheck run ${given_OPTIONS} -- "$<TARGET_FILE:${target}>" ${given_ARGS})
  set_property(TEST "${given_NAME}" APPEND PROPERTY LABELS warpcheck)
endfunction()
