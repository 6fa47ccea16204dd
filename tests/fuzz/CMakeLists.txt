# One libFuzzer program for each parser. tests/test_fuzz.py builds and runs them.
function(add_fuzzer name layer)
  add_executable(fuzz_${name} ${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE ${layer} -fsanitize=fuzzer)
endfunction()

add_fuzzer(dwarf twin)
add_fuzzer(image image)
add_fuzzer(ptx ptx)
add_fuzzer(log report)
add_fuzzer(saved report)
add_fuzzer(suppressions report)
add_fuzzer(launch launch_file)
