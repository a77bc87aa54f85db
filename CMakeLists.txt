cmake_minimum_required(VERSION 3.22)
project(firtune VERSION 0.2.0 LANGUAGES C CXX)

option(FIRTUNE_CUDA "Build the GPU device" ON)
option(FIRTUNE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FIRTUNE_INSTALL "Give cmake --install its rules" ${PROJECT_IS_TOP_LEVEL})
option(FIRTUNE_WERROR "Treat compiler warnings as errors" OFF)
option(FIRTUNE_UNITY "Compile most folders as one file each, which halves a full build" ON)
set(FIRTUNE_CUDA_ROOTS "" CACHE STRING "Folders to search first for CUDA's headers and NVRTC")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Only the CPU's kernels and hot_sources, below, gain from -O3, and the rest builds much faster without it.
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

add_library(firtune_warnings INTERFACE)
# GCC 12 raises -Wrestrict falsely inside std::string's operator+.
target_compile_options(firtune_warnings INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                       $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<BOOL:${FIRTUNE_WERROR}>:-Werror>)

firtune_layer(ft_core core USES fmt::fmt NEEDS xxhash::headers)
firtune_layer(ft_formats formats USES ft_core nlohmann_json::nlohmann_json)
firtune_layer(ft_operators operators USES ft_core)
firtune_layer(ft_reference reference USES ft_operators NEEDS Eigen3::Eigen)

if(FIRTUNE_CUDA)
  firtune_layer(ft_device device RECURSE EXCLUDE "/cuda/absent.cpp$" USES ft_core
                NEEDS hwy::hwy Threads::Threads cuda::headers ${CMAKE_DL_LIBS})
else()
  firtune_layer(ft_device device RECURSE EXCLUDE "/device/cuda/" USES ft_core
                NEEDS hwy::hwy Threads::Threads ${CMAKE_DL_LIBS})
  target_sources(ft_device PRIVATE device/cuda/absent.cpp)
endif()

add_subdirectory(kernels)

# Sample positions are defined operation by operation in float32, so nothing there may be fused.
target_compile_options(ft_reference PRIVATE -ffp-contract=off)

firtune_layer(ft_family_files family_files USES ft_kernels ft_formats NEEDS muparserx::muparserx)
firtune_embed(ft_family_files embedded_family_files family_files/*.cuh family_files/starters/*)
firtune_layer(ft_selector selector USES ft_family_files)
firtune_layer(ft_measure tuner/measure USES ft_selector ft_reference)
firtune_embed(ft_measure embedded_measuring tuner/measure/*.cuh)
firtune_layer(ft_tuner tuner USES ft_measure)
firtune_layer(ft_bench bench USES ft_tuner NEEDS benchmark::benchmark)
firtune_stamp_commit(ft_bench)
firtune_layer(ft_reports reports USES ft_formats)
firtune_embed(ft_reports embedded_page reports/page/*.css reports/page/*.js)
firtune_layer(ft_cli cli EXCLUDE "/main.cpp$" USES ft_tuner ft_bench ft_reports NEEDS CLI11::CLI11)
firtune_embed(ft_cli embedded_suites workloads/*.json)
target_compile_definitions(ft_cli PUBLIC FIRTUNE_VERSION="${PROJECT_VERSION}")

add_executable(firtune cli/main.cpp)
target_link_libraries(firtune PRIVATE ft_cli firtune_warnings)

# Not the folders with a file for each operator or family, whose private names repeat.
firtune_unity(ft_core ft_formats ft_device ft_family_files ft_selector ft_measure ft_tuner ft_bench ft_reports ft_cli)

file(GLOB_RECURSE hot_sources CONFIGURE_DEPENDS reference/*.cpp tuner/measure/passes.cpp device/cpu/*.cpp
     selector/api/*.cpp selector/plan_cache.cpp)
set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

# libfirtune: the only library that is public. It exports firtune_* and nothing else.
set(exports "${PROJECT_SOURCE_DIR}/selector/api/exports.map")
# A test links ft_api to another catalog.
add_library(ft_api OBJECT selector/api/c_api.cpp selector/api/problems.cpp selector/api/typed.cpp)
target_include_directories(ft_api PUBLIC selector/include)
target_compile_definitions(ft_api PRIVATE FIRTUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(ft_api PUBLIC ft_selector PRIVATE firtune_warnings)
add_library(firtune_selector SHARED selector/api/catalog.cpp)
add_library(firtune::selector ALIAS firtune_selector)
set_target_properties(firtune_selector PROPERTIES OUTPUT_NAME firtune EXPORT_NAME selector SOVERSION 1
                      LINK_DEPENDS "${exports}")
target_include_directories(firtune_selector PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/selector/include>")
target_link_libraries(firtune_selector PRIVATE ft_api firtune_warnings)
# Its threads and its fork handler outlive any dlclose, so its code must too.
target_link_options(firtune_selector PRIVATE "LINKER:--version-script=${exports}" LINKER:--no-undefined LINKER:-z,nodelete)

# The PyTorch binding's native code. Python's own symbols come from the process that loads it.
add_library(firtune_shortcuts MODULE bindings/python/native/key.cpp bindings/python/native/run.cpp)
set_target_properties(firtune_shortcuts PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
target_include_directories(firtune_shortcuts PRIVATE selector/include)
target_compile_options(firtune_shortcuts PRIVATE -fno-exceptions $<$<CONFIG:Release>:-O2>)
target_link_libraries(firtune_shortcuts PRIVATE firtune_warnings)
add_dependencies(firtune_selector firtune_shortcuts)

add_executable(upsample examples/upsample.cpp)
set_target_properties(upsample PROPERTIES CXX_STANDARD 17)
target_link_libraries(upsample PRIVATE firtune::selector firtune_warnings)

add_executable(firtune_host_bench experiments/host/calls.cpp $<$<BOOL:${FIRTUNE_CUDA}>:experiments/host/launch.cpp>)
target_link_libraries(firtune_host_bench PRIVATE firtune::selector ft_selector benchmark::benchmark_main
                      firtune_warnings $<$<BOOL:${FIRTUNE_CUDA}>:cuda::headers>)

add_executable(firtune_rule_sweep rules/sweep.cpp)
target_link_libraries(firtune_rule_sweep PRIVATE ft_tuner firtune_warnings)

if(FIRTUNE_INSTALL)
  include(cmake/install.cmake)
endif()

if(FIRTUNE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  include(tests/programs.cmake)
  set_source_files_properties(tests/device/context_test.cpp tests/device/cards_test.cpp TARGET_DIRECTORY firtune_tests
                              PROPERTIES INCLUDE_DIRECTORIES "${CUDA_DRIVER_INCLUDE_DIR}")
endif()
