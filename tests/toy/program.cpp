// firtune with the toy operator.

#include "tests/toy/toy.hpp"

int main(int argc, char** argv) { return ft::run_command_line(argc, argv, ft::registry_with_toy()); }
