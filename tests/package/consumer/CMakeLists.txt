# A user's project. test_cmake.py copies it out of the tree, with examples/upsample.cpp and the manual's C.
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES C CXX)

find_package(firtune 0.1 REQUIRED)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)

add_executable(from_c resize.c)
set_target_properties(from_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(from_c PRIVATE firtune::selector)

add_executable(from_cpp upsample.cpp)
set_target_properties(from_cpp PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_link_libraries(from_cpp PRIVATE firtune::selector)
