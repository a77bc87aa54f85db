# Each library is taken from the system where it is there; else a pinned version is fetched.
include(FetchContent)

# Sets <name>_SOURCE_DIR. With HEADERS_ONLY, the project's own CMake files are not run.
macro(firtune_fetch name repository tag)
  set(subdirectory ".")
  if("${ARGN}" STREQUAL "HEADERS_ONLY")
    set(subdirectory "none")
  endif()
  FetchContent_Declare(${name} GIT_REPOSITORY "${repository}" GIT_TAG "${tag}" SOURCE_SUBDIR "${subdirectory}")
  FetchContent_MakeAvailable(${name})
endmacro()

function(firtune_headers target folder)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE "${folder}")
endfunction()

find_package(Threads REQUIRED)

find_package(fmt 8 QUIET)
if(NOT fmt_FOUND)
  set(FMT_INSTALL OFF CACHE BOOL "")
  firtune_fetch(fmt https://github.com/fmtlib/fmt.git 10.2.1)
endif()

find_package(nlohmann_json 3.10 QUIET)
if(NOT nlohmann_json_FOUND)
  firtune_fetch(json https://github.com/nlohmann/json.git v3.11.3)
endif()

find_package(Eigen3 3.4 QUIET NO_MODULE)
if(NOT Eigen3_FOUND)
  firtune_fetch(eigen https://gitlab.com/libeigen/eigen.git 3.4.0 HEADERS_ONLY)
  firtune_headers(Eigen3::Eigen "${eigen_SOURCE_DIR}")
endif()

find_package(CLI11 2.1 QUIET)
if(NOT CLI11_FOUND)
  firtune_fetch(cli11 https://github.com/CLIUtils/CLI11.git v2.4.2 HEADERS_ONLY)
  firtune_headers(CLI11::CLI11 "${cli11_SOURCE_DIR}/include")
endif()

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  firtune_fetch(xxhash https://github.com/Cyan4973/xxHash.git v0.8.2 HEADERS_ONLY)
  set(XXHASH_INCLUDE_DIR "${xxhash_SOURCE_DIR}")
endif()
firtune_headers(xxhash::headers "${XXHASH_INCLUDE_DIR}")

find_package(hwy 1.0.3 QUIET CONFIG)
if(NOT hwy_FOUND)
  foreach(part CONTRIB EXAMPLES INSTALL TESTS)
    set(HWY_ENABLE_${part} OFF CACHE BOOL "")
  endforeach()
  firtune_fetch(highway https://github.com/google/highway.git 1.0.7)
  add_library(hwy::hwy ALIAS hwy)
endif()

find_package(muparserx 4.0.11 QUIET CONFIG)
if(muparserx_FOUND)
  firtune_headers(muparserx::muparserx "${muparserx_INCLUDE_DIRS}")
  target_link_libraries(muparserx::muparserx INTERFACE ${muparserx_LIBRARIES})
else()
  # Its own CMake files are too old for CMake 4.
  firtune_fetch(muparserx https://github.com/beltoforion/muparserx.git v4.0.12 HEADERS_ONLY)
  file(GLOB muparserx_sources "${muparserx_SOURCE_DIR}/parser/*.cpp")
  list(FILTER muparserx_sources EXCLUDE REGEX "mpTest")
  add_library(muparserx STATIC EXCLUDE_FROM_ALL ${muparserx_sources})
  set_target_properties(muparserx PROPERTIES CXX_STANDARD 17 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  firtune_headers(muparserx::muparserx "${muparserx_SOURCE_DIR}/parser")
  target_link_libraries(muparserx::muparserx INTERFACE muparserx)
endif()

find_package(benchmark 1.7.1 QUIET)
if(NOT benchmark_FOUND)
  set(BENCHMARK_ENABLE_TESTING OFF CACHE BOOL "")
  set(BENCHMARK_ENABLE_INSTALL OFF CACHE BOOL "")
  firtune_fetch(benchmark https://github.com/google/benchmark.git v1.7.1)
endif()

if(FIRTUNE_TESTS)
  find_package(GTest 1.11 QUIET CONFIG)
  if(NOT GTest_FOUND)
    set(INSTALL_GTEST OFF CACHE BOOL "")
    firtune_fetch(googletest https://github.com/google/googletest.git v1.14.0)
  endif()
endif()

# Only headers of CUDA are needed to build: the driver and NVRTC are opened at run time, and no nvcc
# is used. FIRTUNE_CUDA_ROOTS may name toolkits, or the folders of NVIDIA's Python packages.
if(FIRTUNE_CUDA)
  set(roots ${FIRTUNE_CUDA_ROOTS} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
  # The packages that pyproject.toml asks for come first. CMAKE_PREFIX_PATH also has the environment that pip
  # installs into, whose PyTorch may have brought older headers.
  if(SKBUILD)
    execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sys; print(*filter(None, sys.path), sep=';', end='')"
                    OUTPUT_VARIABLE patterns COMMAND_ERROR_IS_FATAL ANY)
    list(TRANSFORM patterns APPEND "/nvidia/*")
    file(GLOB packages ${patterns})
    list(PREPEND roots ${packages})
  endif()
  find_path(CUDA_DRIVER_INCLUDE_DIR cuda.h HINTS ${roots} PATH_SUFFIXES include)
  find_path(NVRTC_INCLUDE_DIR nvrtc.h HINTS ${roots} PATH_SUFFIXES include)
  find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${roots} PATH_SUFFIXES include)
  find_library(NVRTC_LIBRARY NAMES libnvrtc.so.13 libnvrtc.so.12 NAMES_PER_DIR HINTS ${roots} PATH_SUFFIXES lib64 lib)
  if(NOT CUDA_DRIVER_INCLUDE_DIR OR NOT NVRTC_INCLUDE_DIR OR NOT NVTX_INCLUDE_DIR OR NOT NVRTC_LIBRARY)
    message(FATAL_ERROR "cuda.h, nvrtc.h, NVTX 3 and NVRTC 12 or 13 were not all found. Run ./run.sh, which fetches "
                        "them; or set CUDA_HOME; or build for the CPU alone with -DFIRTUNE_CUDA=OFF.")
  endif()
  firtune_headers(cuda::headers "${CUDA_DRIVER_INCLUDE_DIR};${NVRTC_INCLUDE_DIR};${NVTX_INCLUDE_DIR}")
  # pip builds in a temporary folder, from which a wheel must never load code.
  if(NOT SKBUILD)
    cmake_path(GET NVRTC_LIBRARY PARENT_PATH nvrtc_folder)
    set_property(SOURCE device/cuda/nvrtc.cpp PROPERTY COMPILE_DEFINITIONS "FIRTUNE_NVRTC_DIR=\"${nvrtc_folder}\"")
  endif()
endif()
