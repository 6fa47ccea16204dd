pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
add_custom_target(unit_tests)
foreach(source IN LISTS unit_tests)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(${name} PRIVATE check image symbols PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
  add_dependencies(unit_tests ${name})
endforeach()

set(TEST_PYTHON python3 CACHE STRING "A Python that has the packages in requirements/test.txt")
# Tests often wait for another's build, so there is one more worker than there are cores.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
math(EXPR workers "${cores} + 1")
add_test(NAME programs COMMAND "${TEST_PYTHON}" -m pytest -q -n ${workers} -p no:cacheprovider
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(programs PROPERTIES ENVIRONMENT
                     "WARPCHECK=$<TARGET_FILE:warpcheck>;NVCC=${NVCC};PYTHONDONTWRITEBYTECODE=1")
