# Tests may include any folder, by its path from the root.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(ft_test_support STATIC ${support_sources})
target_include_directories(ft_test_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(ft_test_support PUBLIC ft_cli GTest::gmock GTest::gtest firtune_warnings)
target_compile_options(ft_test_support PUBLIC $<$<CONFIG:Release>:-O0>)  # they build three times as fast

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/(emulation|cpu|toy)/")
if(NOT FIRTUNE_CUDA)
  list(FILTER test_sources EXCLUDE REGEX "/tests/(gpu/|device/|bench/nvtx_)")
endif()
add_executable(firtune_tests ${test_sources})
target_link_libraries(firtune_tests PRIVATE ft_test_support firtune::selector GTest::gtest_main)
add_dependencies(firtune_tests firtune upsample)

if(FIRTUNE_CUDA)
  add_library(nvtx_injection MODULE bench/nvtx_injection.cpp)
  target_link_libraries(nvtx_injection PRIVATE cuda::headers firtune_warnings)
  add_dependencies(firtune_tests nvtx_injection)
endif()

# An operator that only the tests know, and firtune with it.
add_library(ft_toy STATIC toy/toy.cpp toy/families.cpp)
firtune_embed(ft_toy embedded_toy tests/toy/*.cuh)
target_include_directories(ft_toy PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(ft_toy PUBLIC ft_cli firtune_warnings)
add_executable(firtune_toy toy/program.cpp)
target_link_libraries(firtune_toy PRIVATE ft_toy)
add_dependencies(firtune_tests firtune_toy)

# GPU kernels on the host, the toy's among them. The kernels that it builds call back into the program.
file(GLOB emulation_sources CONFIGURE_DEPENDS emulation/*.cpp toy/*_test.cpp)
add_executable(firtune_emulation_tests ${emulation_sources})
set_target_properties(firtune_emulation_tests PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(firtune_emulation_tests PRIVATE FIRTUNE_CXX="${CMAKE_CXX_COMPILER}"
                           FIRTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FIRTUNE_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_options(firtune_emulation_tests PRIVATE -fsanitize=address,undefined)
target_link_libraries(firtune_emulation_tests PRIVATE ft_toy ft_api ft_test_support GTest::gtest_main ${CMAKE_DL_LIBS})

# The CPU's kernels and threads, built again with sanitizers. These objects take the place of the libraries'.
file(GLOB cpu_test_sources CONFIGURE_DEPENDS cpu/*.cpp)
get_target_property(cpu_sources ft_kernels FIRTUNE_CPU_SOURCES)
list(APPEND cpu_sources "${PROJECT_SOURCE_DIR}/device/cpu/pool.cpp")
add_executable(firtune_cpu_tests ${cpu_test_sources} ${cpu_sources})
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_OPTIONS "${sanitizers};-fno-sanitize-address-use-after-scope;-O1;-ffp-contract=off")
target_link_options(firtune_cpu_tests PRIVATE ${sanitizers})
target_link_libraries(firtune_cpu_tests PRIVATE ft_test_support GTest::gtest_main)

firtune_unity(ft_test_support firtune_tests firtune_emulation_tests firtune_cpu_tests)

file(READ labels.json labels)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS labels.json)
string(JSON gpu_tests GET "${labels}" gpu)
set_source_files_properties(labels_test.cpp PROPERTIES COMPILE_DEFINITIONS "FIRTUNE_GPU_TESTS=\"${gpu_tests}\"")

include(GoogleTest)
foreach(program firtune_emulation_tests firtune_cpu_tests firtune_tests)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                       PROPERTIES ENVIRONMENT "FIRTUNE_CACHE=${PROJECT_BINARY_DIR}/cache")
endforeach()
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_SOURCE_DIR}/labels.cmake")
