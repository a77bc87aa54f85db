# Programs that tests start, beside firtune itself.

# libFuzzer targets, for the build that tests/fuzz/run.sh makes.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  foreach(reader workloads table journal)
    add_executable(fuzz_${reader} tests/fuzz/${reader}.cpp)
    target_link_libraries(fuzz_${reader} PRIVATE ft_formats firtune_warnings -fsanitize=fuzzer)
  endforeach()
endif()
