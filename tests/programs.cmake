# Programs that tests start, beside firtune itself.

add_executable(firtune_planted tests/tuner/planted_program.cpp)
target_link_libraries(firtune_planted PRIVATE ft_cli firtune_warnings)

add_executable(firtune_threads tests/selector/threads_program.cpp)
target_link_libraries(firtune_threads PRIVATE firtune::selector Threads::Threads firtune_warnings)

add_dependencies(firtune_tests firtune_planted firtune_threads)
if(NOT FIRTUNE_CUDA)
  set_source_files_properties(tests/tuner/cache_test.cpp TARGET_DIRECTORY firtune_tests PROPERTIES HEADER_FILE_ONLY ON)
endif()

# A benchmark, not a test.
add_executable(firtune_scaling tests/tuner/scaling_program.cpp)
target_link_libraries(firtune_scaling PRIVATE ft_test_support)

# libFuzzer targets, for the build that tests/fuzz/run.sh makes.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  foreach(reader workloads table journal)
    add_executable(fuzz_${reader} tests/fuzz/${reader}.cpp)
    target_link_libraries(fuzz_${reader} PRIVATE ft_formats ft_operators firtune_warnings -fsanitize=fuzzer)
  endforeach()
endif()
